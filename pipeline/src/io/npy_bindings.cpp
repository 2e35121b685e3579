#include <fmt/format.h>

#include <memory>
#include <utility>

#include <planeflow/detail/checked.hpp>
#include <planeflow/detail/npy_reader.hpp>
#include <planeflow/detail/npy_writer.hpp>
#include <planeflow/error.hpp>
#include <planeflow/npy.hpp>

namespace planeflow::detail {
namespace {

/// Without an `item_length`, each index of the first axis is an item.
Lengths items_of(const std::string& name, const std::vector<std::size_t>& shape,
                 std::optional<std::size_t> item_length) {
  std::size_t length = 1;
  for (std::size_t axis = 1; axis < shape.size(); ++axis)
    length = checked_product(length, shape[axis]);
  if (!item_length) return {shape.front(), length};
  const std::size_t size = checked_product(shape.front(), length);
  if (*item_length == 0 || size % *item_length != 0) {
    throw Error(Error::Kind::invalid_argument,
                fmt::format("{} has {} elements, which is no multiple of the item length of {}",
                            name, size, *item_length));
  }
  return {size / *item_length, *item_length};
}

void require_conversion(const std::string& name, DType held, DType wanted) {
  const bool holds_complex = held.kind == DType::Kind::complex;
  const bool converts = holds_complex ? wanted.kind == DType::Kind::complex
                                      : wanted == dtype_of<float> || wanted == dtype_of<double>;
  if (converts || held == wanted) return;
  throw Error(
      Error::Kind::invalid_data,
      fmt::format("cannot read {}: it holds {}, not {}, and {}", name, held.name(), wanted.name(),
                  holds_complex ? "complex numbers are read only as std::complex"
                                : "only float and double are converted to"));
}

class NpySource final : public Source {
 public:
  NpySource(std::unique_ptr<const NpyReader> reader, DType dtype, const Lengths& lengths)
      : Source(dtype, lengths), reader_(std::move(reader)) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    reader_->read(lengths().start(item) + first, dtype(), to);
  }
  void read_items(std::size_t first_item, std::size_t /*count*/, std::span<std::byte> to) override {
    read(first_item, 0, to);
  }

 private:
  std::unique_ptr<const NpyReader> reader_;
};

class NpySink final : public Sink {
 public:
  NpySink(const std::filesystem::path& path, DType dtype, const std::vector<std::size_t>& shape,
          const Lengths& items)
      : Sink(dtype, items),
        writer_(dtype, shape),
        pending_(path, IfExists::replace, writer_.file_bytes()) {
    writer_.write_header(pending_.file());
  }

  void write(std::size_t item, std::size_t first, std::span<const std::byte> from) override {
    writer_.write(pending_.file(), (lengths().start(item) + first) * dtype().bytes, from);
  }
  void write_items(std::size_t first_item, std::size_t /*count*/,
                   std::span<const std::byte> from) override {
    write(first_item, 0, from);
  }
  void commit() override { pending_.commit(); }

 private:
  NpyWriter writer_;
  PendingFile pending_;
};

}  // namespace

AnyBinding any_npy_input(const std::string& name, DType dtype,
                         std::optional<std::size_t> item_length) {
  auto reader = std::make_unique<const NpyReader>(name);
  require_conversion(name, reader->header().type, dtype);
  std::vector<std::size_t> shape = reader->header().shape;
  while (shape.size() < 2) shape.insert(shape.begin(), 1);
  return input(
      std::make_shared<NpySource>(std::move(reader), dtype, items_of(name, shape, item_length)));
}

AnyBinding any_npy_output(const std::string& name, DType dtype,
                          const std::vector<std::size_t>& shape,
                          std::optional<std::size_t> item_length) {
  const std::filesystem::path path = name;
  make_npy_header(dtype, shape);
  const Lengths items = items_of(name, shape, item_length);
  // Each job that gets the binding writes a file of its own.
  const auto open = [=] { return std::make_shared<NpySink>(path, dtype, shape, items); };
  return AnyBinding(BindingSpec{Role::output, dtype, items, place::ToSink{open}});
}

}  // namespace planeflow::detail
