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

/// Each index of the first axis is an item.
Lengths items_of(const std::vector<std::size_t>& shape) {
  std::size_t length = 1;
  for (std::size_t axis = 1; axis < shape.size(); ++axis)
    length = checked_product(length, shape[axis]);
  return {shape.front(), length};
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
  NpySink(const std::filesystem::path& path, DType dtype, const std::vector<std::size_t>& shape)
      : Sink(dtype, items_of(shape)),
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

AnyBinding any_npy_input(const std::string& name, DType dtype) {
  const std::filesystem::path path = name;
  auto reader = std::make_unique<const NpyReader>(path);
  const DType held = reader->header().type;
  if (dtype != held && dtype != dtype_of<float> && dtype != dtype_of<double>) {
    throw Error(Error::Kind::invalid_data,
                fmt::format("cannot read {}: it holds {}, not {}, and only float and double are "
                            "converted to",
                            path.string(), held.name(), dtype.name()));
  }
  std::vector<std::size_t> shape = reader->header().shape;
  while (shape.size() < 2) shape.insert(shape.begin(), 1);
  return input(std::make_shared<NpySource>(std::move(reader), dtype, items_of(shape)));
}

AnyBinding any_npy_output(const std::string& name, DType dtype,
                          const std::vector<std::size_t>& shape) {
  const std::filesystem::path path = name;
  make_npy_header(dtype, shape);
  // Each job that gets the binding writes a file of its own.
  const auto open = [=] { return std::make_shared<NpySink>(path, dtype, shape); };
  return AnyBinding(BindingSpec{Role::output, dtype, items_of(shape), place::ToSink{open}});
}

}  // namespace planeflow::detail
