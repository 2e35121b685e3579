// A filter bank on the host. A block of the signal is transformed once, and stays in the cache
// while the rows of its group are made of it.

#include <cstdint>
#include <map>
#include <mutex>

#include <planeflow/memory.hpp>
#include <planeflow/scratch.hpp>

#include "common/host_support.hpp"
#include "fft/octet_fft.hpp"
#include "run/values_simd.hpp"
#include "transforms/filter_bank/host_blocks.hpp"
#include "transforms/filter_bank/paths.hpp"
#include "transforms/filter_bank/rows_simd.hpp"

namespace planeflow::detail {

/// Takes a bin of a block's spectrum into that of a row's knots. `cwt` bounds a wavelet's length,
/// and so these places.
struct BandBin {
  std::uint32_t from;
  std::uint32_t to;
  float weight;
};

struct HostRow {
  /// The lane that first needs the row makes its filter, so that the lanes share that work.
  std::once_flag made;
  /// Of its knots, or 1 if it has none.
  std::size_t spacing = 1;
  const BlockFft* inverse = nullptr;
  /// A row with knots has a band, and any other a filter.
  std::vector<BandBin> band;
  Octet* filter = nullptr;
};

struct HostFilters {
  HostFilters(const FilterBank& bank, Coefficients kind, std::size_t length_class)
      : write(bank.filters().make_writer()),
        groups(host_groups(bank, kind, length_class)),
        rows(bank.rows()) {
    std::size_t octets = 0;
    for (const auto& [blocking, members] : groups) {
      largest = std::max(largest, blocking.size);
      ffts.try_emplace(blocking.size, blocking.size);
      for (const std::size_t member : members) {
        HostRow& row = rows[member];
        if (interpolates(bank, kind)) row.spacing = knot_spacing(bank, member, blocking);
        const std::size_t size = blocking.size / row.spacing;
        row.inverse = &ffts.try_emplace(size, size).first->second;
        if (row.spacing == 1) octets += size / octet_size;
      }
    }
    filters = HostArray<Octet>(octets);
    Octet* next = filters.data();
    for (HostRow& row : rows) {
      if (row.spacing == 1)
        row.filter = std::exchange(next, next + row.inverse->size() / octet_size);
    }
  }

  FilterWriter write;
  std::vector<FilterGroup> groups;
  /// By their size.
  std::map<std::size_t, BlockFft> ffts;
  std::size_t largest = 0;
  std::vector<HostRow> rows;
  HostArray<Octet> filters;
};

namespace {

/// Two arrays as large as a block.
struct BlockScratch {
  Octet* values;
  Octet* spectrum;
};

void make_band(const Envelopes& envelopes, std::size_t index, const BlockFft& forward,
               HostRow& row) {
  std::vector<float> weights(row.inverse->size());
  const std::size_t shift = envelopes.write_filter(index, row.spacing, weights);
  std::vector<BandBin> band;
  for (std::size_t bin = 0; bin < weights.size(); ++bin) {
    if (weights[bin] == 0) continue;
    band.push_back({static_cast<std::uint32_t>(forward.place((bin + shift) % weights.size())),
                    static_cast<std::uint32_t>(row.inverse->place(bin)), weights[bin]});
  }
  row.band = std::move(band);
}

void make_filter(Filters::Form form, const FilterWriter& write, std::size_t index,
                 const Blocking& blocking, const BlockScratch& scratch, HostRow& row) {
  const std::span written(reinterpret_cast<Complex*>(scratch.spectrum), blocking.size);
  write(index, blocking, written);
  if (form == Filters::Form::taps) {
    for (std::size_t i = 0; i < blocking.size; ++i) set_number(scratch.values, i, written[i]);
    row.inverse->forward(scratch.values, row.filter);
  } else {
    for (std::size_t i = 0; i < blocking.size; ++i) {
      set_number(row.filter, row.inverse->place(i), written[i]);
    }
  }
}

/// The spectrum of the block is in the scratch.
void filter_row(const HostRow& row, const Blocking& blocking, const BlockScratch& scratch,
                const RowPart& out) {
  if (row.spacing == 1) {
    row.inverse->inverse(scratch.spectrum, row.filter, scratch.values);
    return store_row(scratch.values + blocking.margin / octet_size, out);
  }
  const std::size_t octets = row.inverse->size() / octet_size;
  Octet* band = scratch.values;
  Octet* knots = scratch.values + octets;
  std::fill_n(band, octets, Octet{});
  for (const auto& [from, to, weight] : row.band) {
    const Complex z = number_at(scratch.spectrum, from);
    set_number(band, to, {z.re * weight, z.im * weight});
  }
  row.inverse->inverse(band, nullptr, knots);
  interpolate_row({knots, octets}, blocking.margin / row.spacing, row.spacing,
                  reinterpret_cast<float*>(band), out);
}

}  // namespace

void filter_on_host(const FilterBank& bank, Coefficients kind, SharedTables<HostFilters>& shared,
                    const HostChunk& chunk, const TransformWork& work, Span<std::byte> scratch) {
  const std::size_t length_class = bank.length_class(work.in.length);
  const std::string key = (interpolates(bank, kind) ? "knots " : "") + bank.key(length_class);
  HostFilters& tables = shared.get(
      chunk, key, [&] { return std::make_shared<HostFilters>(bank, kind, length_class); });
  const BlockScratch arrays{carve<Octet>(scratch, tables.largest / octet_size),
                            carve<Octet>(scratch, tables.largest / octet_size)};
  const Filters& filters = bank.filters();
  const Interval columns = work.out.columns;
  const std::size_t absent = bank.rows() - work.out.plane.rows;
  const float factor = normalising_factor(peak_of(work.in.values()));
  for (const FilterGroup& group : tables.groups) {
    const Blocking& blocking = group.blocking;
    const BlockFft& forward = tables.ffts.at(blocking.size);
    const auto [begin, end] = group.members(bank.rows_of(work.out));
    const std::span members = std::span(group.rows).subspan(begin, end - begin);
    for (const std::size_t index : members) {
      HostRow& row = tables.rows[index];
      std::call_once(row.made, [&] {
        if (row.spacing > 1) return make_band(*filters.envelopes, index, forward, row);
        make_filter(filters.form, tables.write, index, blocking, arrays, row);
      });
    }
    for (std::size_t block = 0; begin < end && block * blocking.hop < columns.count; ++block) {
      load_block(work.in, blocking.start(work.out, block), filters.edge, factor,
                 {arrays.values, blocking.size / octet_size});
      forward.forward(arrays.values, arrays.spectrum);
      for (const std::size_t index : members) {
        filter_row(
            tables.rows[index], blocking, arrays,
            {kind, 1 / factor, &work.out(index - absent, columns.first + block * blocking.hop),
             blocking.columns(columns.count, block)});
      }
    }
  }
}

std::size_t filter_host_scratch(const FilterBank& bank, const ScratchRequest& request) {
  return 2 * carved_bytes<Complex>(largest_host_block(bank, request.longest));
}

}  // namespace planeflow::detail
