#include "schedule/manifest.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <type_traits>

#include "schedule/totals.hpp"

namespace planeflow::detail {
namespace {

using Way = Piece::Way;

Way way_of(const Route& route) { return route.is_staged() ? Way::staged : Way::direct; }

}  // namespace

Manifest::Manifest(const JobState& job_state, const Routing& routing, std::size_t piece_bytes,
                   const ChunkRange& chunk)
    : state(&job_state),
      range(chunk),
      buffers(job_state.bindings.size()),
      arguments(buffers.size()),
      routing_(&routing),
      piece_bytes_(piece_bytes) {
  if (routing.shared_bytes > 0 && range.number < routing.devices.size()) {
    carries_to = routing.devices[range.number];
  }
  for (std::size_t binding = 0; binding < arguments.size(); ++binding) {
    const BoundData& bound = state->bindings[binding];
    const Route& route = routing.routes[binding];
    if (bound.is_shared()) {
      buffers[binding].data = route.in_place;
      if (!carries_to || route.in_place != nullptr) continue;
      add_pieces(uploads, {way_of(route), state->data[binding].store.get(), 0,
                           bound.layout.total_bytes(), binding});
    } else if (bound.spec.role == Role::accumulate) {
      add_partial_result(binding);
    } else if (bound.is_cut_on_device()) {
      add_windows(binding);
    } else if (bound.is_columns()) {
      add_columns(binding);
    } else {
      add_items(binding);
    }
    if (route.table) {
      const Slice slice = state->plan->table_slice(binding, range);
      const std::size_t buffer = add_buffer(slice.buffer_bytes());
      arguments[binding].table = buffer;
      arguments[binding].table_at = slice.own_at();
      add_pieces(uploads, {Way::staged, route.table.get(), slice.offset, slice.bytes, buffer,
                           slice.data_at()});
    }
  }
  // The counts come last, so that all else has ended when they have, even if nothing follows them.
  for (std::size_t binding = 0; binding < arguments.size(); ++binding) {
    if (state->bindings[binding].spec.role != Role::append) continue;
    const std::size_t buffer = add_buffer(sizeof(std::size_t));
    arguments[binding].count = buffer;
    zeros.push_back({buffer, 0, sizeof(std::size_t)});
    downloads.push_back({Way::count, nullptr, binding, sizeof(std::size_t), buffer});
  }
  for (std::size_t largest = 0; Piece& piece : std::views::reverse(uploads)) {
    if (piece.needs_slot()) piece.slot_bytes = largest = std::max(largest, piece.bytes);
  }
}

std::size_t Manifest::add_buffer(std::size_t bytes) {
  buffers.push_back({bytes});
  return buffers.size() - 1;
}

template <class Pieces>
void Manifest::add_pieces(Pieces& pieces, Piece whole) const {
  // A short last piece would leave most of a block to be wasted, since full ones follow it.
  const std::size_t rest = whole.bytes % piece_bytes_;
  const bool halves = std::is_same_v<Pieces, decltype(uploads)> && whole.bytes > piece_bytes_ &&
                      whole.bytes < 3 * piece_bytes_ && rest > 0 && rest <= piece_bytes_ / 2;
  const std::size_t most = halves ? piece_bytes_ / 2 : piece_bytes_;
  while (whole.bytes > 0) {
    Piece& piece = pieces.emplace_back(whole);
    if (whole.way == Way::staged && whole.bytes > most) {
      piece.bytes = whole.store->cut(whole.offset, whole.offset + most) - whole.offset;
    }
    whole.offset += piece.bytes;
    whole.at += piece.bytes;
    whole.bytes -= piece.bytes;
  }
}

std::byte* Manifest::add_input(std::size_t binding, Store& store, const Slice& slice,
                               std::size_t buffer) {
  const Route& route = routing_->routes[binding];
  std::byte* in_place = nullptr;
  if (route.in_place != nullptr) {
    in_place = route.in_place + slice.offset;
  } else if (route.is_local && !slice.has_edge()) {
    in_place = store.address(slice.offset, slice.bytes);
  }
  const BoundData& bound = state->bindings[binding];
  if (!bound.is_read()) return in_place;
  if (bound.is_inspected() && !route.is_staged() && !route.is_device_memory()) {
    add_pieces(uploads, {Way::inspected, &store, slice.offset, slice.bytes});
  }
  if (in_place == nullptr) {
    add_pieces(uploads,
               {way_of(route), &store, slice.offset, slice.bytes, buffer, slice.data_at()});
  }
  return in_place;
}

void Manifest::add_items(std::size_t binding) {
  const Slice slice = state->plan->slice(binding, range);
  Store& store = *state->data[binding].store;
  if (std::byte* in_place = add_input(binding, store, slice, binding)) {
    buffers[binding].data = in_place;
    arguments[binding].own_at = slice.lead;
    return;
  }
  buffers[binding].bytes = slice.buffer_bytes();
  arguments[binding].own_at = slice.own_at();
  if (slice.has_edge()) add_edges(binding, slice);
  if (state->bindings[binding].is_written()) {
    add_pieces(downloads,
               {way_of(routing_->routes[binding]), &store, slice.offset, slice.bytes, binding});
  }
}

void Manifest::add_edges(std::size_t binding, const Slice& slice) {
  // An edge may be many separate elements, so from the host it is always staged.
  const Way way = routing_->routes[binding].is_device_memory() ? Way::direct : Way::staged;
  const auto add = [&](std::size_t offset, std::size_t at, std::size_t bytes) {
    if (Store* edges = state->data[binding].edges.get()) {
      add_pieces(uploads, {way, edges, offset, bytes, binding, at});
    } else if (bytes > 0) {
      zeros.push_back({binding, at, bytes});
    }
  };
  const auto [before, after] = state->data.edge_offsets(binding, slice);
  add(before, slice.padding(), slice.edge_before);
  add(after, slice.data_at() + slice.bytes, slice.edge_after);
}

void Manifest::add_windows(std::size_t binding) {
  Store& windows = *state->data[binding].store;
  const Slice own = state->plan->slice(binding, range);
  const Slice samples = state->plan->sample_slice(binding, range);
  buffers[binding].bytes = own.buffer_bytes();
  const std::size_t buffer = add_buffer(samples.buffer_bytes());
  arguments[binding].samples = buffer;
  if (std::byte* in_place = add_input(binding, *windows.whole(), samples, buffer)) {
    buffers[buffer] = {0, in_place};
  }
  if (state->bindings[binding].spec.inspect && !routing_->routes[binding].is_device_memory()) {
    add_pieces(uploads, {Way::inspected, &windows, own.offset, own.bytes});
  }
}

void Manifest::add_columns(std::size_t binding) {
  const BoundData& bound = state->bindings[binding];
  const Route& route = routing_->routes[binding];
  const Slice slice = state->plan->slice(binding, range);
  const ColumnRange columns = state->plan->columns(binding, range);
  if (std::byte* in_place = route.is_local ? address_of(bound, columns) : nullptr) {
    buffers[binding].data = in_place;
    arguments[binding] = {.own_at = slice.lead, .pitch = bound.row_pitch()};
    return;
  }
  buffers[binding].bytes = slice.buffer_bytes();
  arguments[binding].own_at = slice.own_at();
  Way way = way_of(route);
  if (slice.has_edge() && way == Way::direct) {
    // Any edge but zeros may be many separate columns, so from the host it is staged.
    if (route.is_device_memory() || bound.spec.halo.edge == Edge::zeros) {
      return add_columns_around_edges(binding, columns, slice);
    }
    way = Way::staged;
  }
  column_stores_.push_back(state->data.columns(binding, columns));
  const Piece all{
      way, column_stores_.back().get(), 0, slice.bytes_with_edges(), binding, slice.padding()};
  if (bound.is_read()) add_pieces(uploads, all);
  if (bound.is_written()) add_pieces(downloads, all);
}

void Manifest::add_columns_around_edges(std::size_t binding, const ColumnRange& columns,
                                        const Slice& slice) {
  const BoundData& bound = state->bindings[binding];
  const std::size_t element = bound.spec.dtype.bytes;
  if (bound.spec.halo.edge == Edge::zeros) zeros.push_back({binding, 0, slice.buffer_bytes()});
  for (std::size_t done = 0; done < columns.count;) {
    const auto [first, count] = stored_columns(
        bound, {columns.first + static_cast<std::ptrdiff_t>(done), columns.count - done});
    if (first) {
      column_stores_.push_back(state->data.columns(binding,
                                                   {static_cast<std::ptrdiff_t>(*first), count},
                                                   (columns.count - count) * element));
      uploads.push_back({Way::direct, column_stores_.back().get(), 0, bound.layout.offset(count),
                         binding, slice.padding() + done * element});
    }
    done += count;
  }
}

void Manifest::add_partial_result(std::size_t binding) {
  const Slice slice = state->plan->slice(binding, range);
  if (slice.bytes == 0) return;
  buffers[binding].bytes = slice.buffer_bytes();
  if (routing_->routes[binding].has_total) return add_total(binding);
  const Piece whole{Way::staged, state->data[binding].store.get(), slice.offset, slice.bytes,
                    binding};
  if (starts_as_zeros(state->bindings[binding])) {
    zeros.push_back({binding, 0, slice.bytes});
  } else {
    add_pieces(uploads, whole);
  }
  add_pieces(downloads, whole);
}

void Manifest::add_total(std::size_t binding) {
  const std::size_t buffer = add_buffer(0);
  arguments[binding].total = buffer;
  // A device's last chunk brings its total back. Which that is, a stream of items does not say.
  const std::size_t devices = routing_->devices.size();
  if (state->data.feed() != nullptr || range.number + devices < state->plan->chunks()) return;
  const std::size_t bytes = state->bindings[binding].layout.total_bytes();
  add_pieces(downloads, {Way::staged, state->data[binding].store.get(),
                         range.number % devices * bytes, bytes, buffer});
}

void Manifest::add_appended(const Piece& count) {
  const std::size_t binding = count.offset;
  std::size_t elements = 0;
  std::memcpy(&elements, count.slot, sizeof elements);
  AppendStore& store = state->data[binding].appended();
  const std::size_t offset =
      store.claim(elements, state->plan->items(binding, range, nullptr).element_count);
  add_pieces(downloads, {way_of(routing_->routes[binding]), &store, offset,
                         elements * state->bindings[binding].spec.dtype.bytes, binding});
}

}  // namespace planeflow::detail
