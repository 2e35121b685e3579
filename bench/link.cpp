// The link's own rate, which is the ceiling of most cases.

#include <memory>

#include "plain_cuda.hpp"
#include "system.hpp"

namespace bench {
namespace {

/// One direction's stream and buffers.
struct Way {
  explicit Way(std::size_t size) : host(touched_array(size)) {}

  pf::HostArray<float> host;
  std::shared_ptr<void> pin = host_register(host.data(), host.size());
  std::shared_ptr<float> device = device_array<float>(host.size());
  Stream stream = new_stream();
};

}  // namespace

Trial link_alone(Direction direction, std::size_t bytes) {
  const std::size_t copies = divide_up(bytes, 2 * GiB);
  const std::size_t size = bytes / copies / sizeof(float);
  // The buffers are made by the first trial, so that a row that is left out costs nothing.
  return [=, up = std::shared_ptr<Way>(), down = std::shared_ptr<Way>()]() mutable {
    if (!up && direction != Direction::down) up = std::make_shared<Way>(size);
    if (!down && direction != Direction::up) down = std::make_shared<Way>(size);
    return seconds_of([&] {
      for (std::size_t copy = 0; copy < copies; ++copy) {
        if (up) upload(up->device.get(), up->host.data(), size, up->stream.get());
        if (down) download(down->host.data(), down->device.get(), size, down->stream.get());
      }
      if (up) wait_for(up->stream);
      if (down) wait_for(down->stream);
    });
  };
}

}  // namespace bench
