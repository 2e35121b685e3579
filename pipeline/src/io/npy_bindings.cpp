#include <fmt/format.h>

#include <utility>

#include <planeflow/error.hpp>
#include <planeflow/npy.hpp>

#include "io/npy_reader.hpp"
#include "io/npy_writer.hpp"
#include "sizes.hpp"

namespace planeflow::detail {
namespace {

class NpyInput final : public Store {
 public:
  NpyInput(std::shared_ptr<const NpyReader> reader, NpyType type)
      : reader_(std::move(reader)), type_(type) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    reader_->read(offset / type_.bytes, type_, to);
  }
  [[nodiscard]] std::size_t cut(std::size_t /*offset*/, std::size_t limit) const override {
    return round_down(limit, type_.bytes);
  }

 private:
  std::shared_ptr<const NpyReader> reader_;
  NpyType type_;
};

class NpyOutput final : public Store {
 public:
  NpyOutput(const std::filesystem::path& path, NpyType type, const std::vector<std::size_t>& shape)
      : writer_(path, type, shape) {}

  void write(std::size_t offset, std::span<const std::byte> from) override {
    writer_.write(offset, from);
  }
  void commit() override { writer_.commit(); }

 private:
  NpyWriter writer_;
};

/// The elements under one index of the first axis.
std::size_t item_length_of(const std::vector<std::size_t>& shape) {
  std::size_t length = 1;
  for (std::size_t axis = 1; axis < shape.size(); ++axis)
    length = checked_product(length, shape[axis]);
  return length;
}

}  // namespace

BindingSpec npy_input_spec(const std::filesystem::path& path, NpyType type) {
  const auto reader = std::make_shared<const NpyReader>(path);
  const NpyHeader& header = reader->header();
  if (type != header.type && type != npy_type<float>() && type != npy_type<double>()) {
    throw Error(
        Error::Kind::invalid_data,
        fmt::format("cannot read {}: it holds '{}{}', not '{}{}', and only float and double "
                    "are converted to",
                    path.string(), header.type.kind, header.type.bytes, type.kind, type.bytes));
  }
  std::vector<std::size_t> shape = header.shape;
  while (shape.size() < 2) shape.insert(shape.begin(), 1);
  return {.count = shape.front(), .item_length = item_length_of(shape), .open = [reader, type] {
            return std::make_unique<NpyInput>(reader, type);
          }};
}

BindingSpec npy_output_spec(const std::filesystem::path& path, NpyType type,
                            const std::vector<std::size_t>& shape) {
  make_npy_header(type, shape);
  return {.role = Role::output,
          .element_bytes = type.bytes,
          .count = shape.front(),
          .item_length = item_length_of(shape),
          .open = [=] { return std::make_unique<NpyOutput>(path, type, shape); }};
}

}  // namespace planeflow::detail
