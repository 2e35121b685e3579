#include "readers/arrays/hdf5_dataset.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include <planeflow/detail/sizes.hpp>

#include "readers/arrays/lzf.hpp"
#include "readers/arrays/variables.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr H5Z_filter_t lzf_filter = 32'000;

/// The third of h5py's parameters is the size of a chunk. Returns 0 for a failure.
std::size_t apply_lzf(unsigned flags, std::size_t count, const unsigned* parameters,
                      std::size_t bytes, std::size_t* buffer_bytes, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  // A filter that came before this one may have added a header.
  constexpr std::size_t spare = 64;
  const std::size_t room = count > 2 ? parameters[2] + spare : most_lzf_expansion * bytes;
  void* decoded = HDF5(H5allocate_memory)(room, true);
  if (decoded == nullptr) return 0;
  const std::optional<std::size_t> size = decode_lzf(
      {static_cast<const std::byte*>(*buffer), bytes}, {static_cast<std::byte*>(decoded), room});
  HDF5(H5free_memory)(size ? std::exchange(*buffer, decoded) : decoded);
  if (size) *buffer_bytes = room;
  return size.value_or(0);
}

/// What reading through the library needs to know of a dataset.
struct Hdf5Reading {
  Location path;
  Hdf5Place place;
  std::vector<std::size_t> extents;
  /// The shape of a chunk, if some have not been written.
  std::optional<FileIndex> sparse_chunk{};
};

/// The first element of each chunk in the box that has not been written.
std::vector<FileIndex> absent_chunks(hid_t dataset, const Hdf5Reading& reading,
                                     const ArrayBox& box) {
  const FileIndex& chunk = *reading.sparse_chunk;
  const auto each = [&](std::size_t axis, const auto& visit) {
    for (std::size_t at = detail::round_down(box.start[axis], chunk[axis]);
         at < box.start[axis] + box.count[axis]; at += chunk[axis])
      visit(at);
  };
  std::vector<FileIndex> absent;
  each(0, [&](std::size_t slab) {
    each(1, [&](std::size_t row) {
      each(2, [&](std::size_t column) {
        const std::array<hsize_t, 3> start{slab, row, column};
        hsize_t bytes = 0;
        // Some versions of the library count an absent chunk as a failure.
        HDF5(H5Dget_chunk_storage_size)(dataset, &start.at(3 - reading.extents.size()), &bytes);
        if (bytes == 0) absent.push_back({slab, row, column});
      });
    });
  });
  return absent;
}

/// Puts NaN where the chunk at `start` overlaps the box.
template <class Sample>
void mark_missing(const ArrayBox& box, FileIndex start, const FileIndex& chunk,
                  std::span<Sample> to) {
  FileIndex end{};
  for (std::size_t axis = 0; axis < end.size(); ++axis) {
    end[axis] = std::min(start[axis] + chunk[axis] - box.start[axis], box.count[axis]);
    start[axis] -= std::min(start[axis], box.start[axis]);
  }
  for (std::size_t slab = start[0]; slab < end[0]; ++slab) {
    for (std::size_t row = start[1]; row < end[1]; ++row) {
      std::fill_n(&to[(slab * box.count[1] + row) * box.count[2] + start[2]], end[2] - start[2],
                  Sample(NAN));
    }
  }
}

void read_through_library(const Hdf5Reading& reading, const ArrayBox& box, Samples samples) {
  const Hdf5File file(reading.path);
  const Hdf5Id dataset = file.open(reading.place.dataset);
  if (!Hdf5File::is_dataset(dataset) || file.extents(dataset) != reading.extents)
    refuse_data("{} has changed during the run", reading.path.string());
  const std::vector<FileIndex> absent =
      reading.sparse_chunk ? absent_chunks(dataset, reading, box) : std::vector<FileIndex>();
  const auto rank = static_cast<std::ptrdiff_t>(reading.extents.size());
  const std::vector<hsize_t> start(box.start.end() - rank, box.start.end());
  const std::vector<hsize_t> count(box.count.end() - rank, box.count.end());
  const Hdf5Id from = file.own(HDF5(H5Dget_space)(dataset));
  if (rank > 0) {
    file.check(HDF5(H5Sselect_hyperslab)(from, H5S_SELECT_SET, start.data(), nullptr, count.data(),
                                         nullptr));
  }
  const Hdf5Id to = file.own(HDF5(H5Screate_simple)(static_cast<int>(rank), count.data(), nullptr));
  const hid_t number = std::holds_alternative<std::span<double>>(samples)
                           ? HDF5(H5T_NATIVE_DOUBLE_g)
                           : HDF5(H5T_NATIVE_FLOAT_g);
  const std::size_t bytes = HDF5(H5Tget_size)(number);
  const std::vector<std::string>& fields = reading.place.fields;
  const Hdf5Id type =
      file.own(fields.empty() ? HDF5(H5Tcopy)(number)
                              : HDF5(H5Tcreate)(H5T_COMPOUND, fields.size() * bytes));
  for (std::size_t i = 0; i < fields.size(); ++i)
    file.check(HDF5(H5Tinsert)(type, fields[i].c_str(), i * bytes, number));
  void* memory = std::visit([](auto span) -> void* { return span.data(); }, samples);
  file.check(HDF5(H5Dread)(dataset, type, to, from, H5P_DEFAULT, memory));
  for (const FileIndex& chunk : absent)
    std::visit([&](auto span) { mark_missing(box, chunk, *reading.sparse_chunk, span); }, samples);
}

class Hdf5Dataset {
 public:
  Hdf5Dataset(const Hdf5File& file, const Hdf5Place& place)
      : file_(&file),
        reading_{file.path(), place, {}},
        what_(fmt::format("{}, {}", file.path().string(), place.name)),
        dataset_(file.open(place.dataset)),
        settings_(file.own(HDF5(H5Dget_create_plist)(dataset_))) {
    reading_.extents = file.extents(dataset_);
  }

  StoredArray stored() {
    const H5D_layout_t layout = HDF5(H5Pget_layout)(settings_);
    if (layout == H5D_VIRTUAL || HDF5(H5Pget_external_count)(settings_) > 0)
      refuse_data("{} lies in other files; name those, or copy it with h5repack", what_);
    require_filters();
    std::size_t bytes = reading_.place.type.bytes;
    for (const std::size_t extent : reading_.extents) {
      if (__builtin_mul_overflow(bytes, extent, &bytes)) bytes = SIZE_MAX;
    }
    const std::size_t held = std::min<std::size_t>(HDF5(H5Dget_storage_size)(dataset_),
                                                   std::filesystem::file_size(reading_.path));
    // Several filters together may pack more tightly than deflate alone.
    if (bytes / (layout == H5D_CHUNKED ? 16 * most_inflation : 1) > held || held == 0) {
      refuse_data("{} claims {} bytes, but only {} have been written", what_, bytes, held);
    }
    if (std::optional<StoredArray> array = in_place()) return *array;
    StoredArray array{shown(reading_.extents), reading_.place.is_matlab, reading_.place.type};
    if (layout == H5D_CHUNKED) add_chunks(array);
    array.open = [reading = std::make_shared<const Hdf5Reading>(reading_)]() -> ReadBox {
      return [=](const ArrayBox& box, Samples to) { read_through_library(*reading, box, to); };
    };
    return array;
  }

 private:
  [[nodiscard]] std::vector<std::size_t> shown(std::vector<std::size_t> extents) const {
    if (reading_.place.is_matlab) std::ranges::reverse(extents);
    return extents;
  }

  void require_filters() const {
    for (int index = 0; index < file_->check(HDF5(H5Pget_nfilters)(settings_)); ++index) {
      std::array<char, 32> name{};
      unsigned flags = 0;
      std::size_t values = 0;
      const H5Z_filter_t filter = file_->check(
          HDF5(H5Pget_filter2)(settings_, static_cast<unsigned>(index), &flags, &values, nullptr,
                               name.size() - 1, name.data(), nullptr));
      if (HDF5(H5Zfilter_avail)(filter) > 0) continue;
      if (filter == lzf_filter) {
        // Registered only now, so that it never displaces that of an h5py on the same library.
        const H5Z_class2_t decoder{H5Z_CLASS_T_VERS, lzf_filter, 0,        1, "lzf",
                                   nullptr,          nullptr,    apply_lzf};
        file_->check(HDF5(H5Zregister)(&decoder));
        continue;
      }
      refuse_data(
          "{} is compressed with the filter {} ({}), which the HDF5 library lacks; install its "
          "plug-in, or save the file with gzip",
          what_, name.data(), filter);
    }
  }

  void add_chunks(StoredArray& array) {
    std::vector<hsize_t> chunk(reading_.extents.size());
    file_->check(HDF5(H5Pget_chunk)(settings_, static_cast<int>(chunk.size()), chunk.data()));
    std::size_t needed = 1;
    for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
      if (chunk[axis] == 0) refuse_data("{} is damaged", what_);
      needed *= detail::divide_up(reading_.extents[axis], chunk[axis]);
    }
    array.chunk = shown({chunk.begin(), chunk.end()});
    hsize_t written = 0;
    file_->check(
        HDF5(H5Dget_num_chunks)(dataset_, file_->own(HDF5(H5Dget_space)(dataset_)), &written));
    array.has_missing = written < needed;
    if (array.has_missing && chunk.size() <= FileIndex().size())
      reading_.sparse_chunk = array.in_file_order(array.chunk);
  }

  /// Ordinary numbers in one stretch of the file are read without the library and its lock.
  [[nodiscard]] std::optional<StoredArray> in_place() const {
    const Hdf5Place& place = reading_.place;
    const Hdf5Id type = file_->own(HDF5(H5Dget_type)(dataset_));
    const haddr_t offset = HDF5(H5Dget_offset)(dataset_);
    if (!place.fields.empty() || offset == HADDR_UNDEF || place.type.bytes > sizeof(double))
      return std::nullopt;
    const bool is_ordinary =
        place.type.kind == DType::Kind::floating
            ? place.type.bytes == sizeof(float) || place.type.bytes == sizeof(double)
            : std::has_single_bit(place.type.bytes) &&
                  HDF5(H5Tget_precision)(type) == 8 * place.type.bytes;
    const H5T_order_t order = HDF5(H5Tget_order)(type);
    if (!is_ordinary || (order != H5T_ORDER_LE && order != H5T_ORDER_BE)) return std::nullopt;
    return array_in_file(shown(reading_.extents), place.is_matlab, reading_.path,
                         {offset, {place.type, order == H5T_ORDER_BE}});
  }

  const Hdf5File* file_;
  Hdf5Reading reading_;
  std::string what_;
  Hdf5Id dataset_;
  Hdf5Id settings_;
};

}  // namespace

std::optional<DType> dtype_of_hdf5(hid_t type) {
  const std::size_t bytes = HDF5(H5Tget_size)(type);
  const H5T_class_t kind = HDF5(H5Tget_class)(type);
  if (kind == H5T_FLOAT) return DType{DType::Kind::floating, bytes};
  if (kind != H5T_INTEGER) return std::nullopt;
  const bool is_signed = HDF5(H5Tget_sign)(type) != H5T_SGN_NONE;
  return DType{is_signed ? DType::Kind::signed_integer : DType::Kind::unsigned_integer, bytes};
}

StoredArray stored_dataset(const Hdf5File& file, const Hdf5Place& place) {
  return Hdf5Dataset(file, place).stored();
}

}  // namespace planeflow::datasets
