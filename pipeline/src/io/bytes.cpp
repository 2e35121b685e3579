#include <planeflow/bytes.hpp>

#include <algorithm>

#include <planeflow/error.hpp>

namespace planeflow {
namespace {

class MemoryBytes final : public Bytes {
 public:
  explicit MemoryBytes(std::span<const std::byte> memory) : memory_(memory) {}

  [[nodiscard]] std::size_t size() const override { return memory_.size(); }
  void read(std::size_t offset, std::span<std::byte> to) const override {
    if (offset > size() || to.size() > size() - offset)
      throw Error(Error::Kind::invalid_argument, "a read passes the end of the bytes in memory");
    std::ranges::copy(memory_.subspan(offset, to.size()), to.begin());
  }

 private:
  std::span<const std::byte> memory_;
};

}  // namespace

std::shared_ptr<const Bytes> bytes_in(std::span<const std::byte> memory) {
  return std::make_shared<MemoryBytes>(memory);
}

}  // namespace planeflow
