#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <unistd.h>

#include <cstdint>

#include "cuda/context.hpp"
#include "report/annotator.hpp"
#include "report/steps.hpp"

namespace planeflow::detail {
namespace {

class Nvtx final : public Annotator {
 public:
  explicit Nvtx(nvtxDomainHandle_t domain) : domain_(domain) {}

  void name_thread(const char* name) override {
    nvtxNameOsThreadA(static_cast<std::uint32_t>(gettid()), name);
  }

  void push(Report::Step step, const std::string& job, std::size_t chunk) override {
    constexpr std::array<std::uint32_t, steps.size()> colours{0xff56b4e9, 0xff56b4e9, 0xff0072b2,
                                                              0xffcc79a7, 0xff009e73, 0xffd55e00,
                                                              0xff999999, 0xffe69f00};
    const std::string text = fmt::format("{} {} #{}", info(step).label, job, chunk);
    nvtxEventAttributes_t range{};
    range.version = NVTX_VERSION;
    range.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    range.colorType = NVTX_COLOR_ARGB;
    range.color = colours.at(index_of(step));
    range.messageType = NVTX_MESSAGE_TYPE_ASCII;
    range.message.ascii = text.c_str();
    nvtxDomainRangePushEx(domain_, &range);
  }

  void pop() override { nvtxDomainRangePop(domain_); }

 private:
  /// Never destroyed: the profiler gives every pipeline of the process the same one.
  nvtxDomainHandle_t domain_;
};

}  // namespace

std::unique_ptr<Annotator> attached_profiler() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("planeflow");
  return domain == nullptr ? nullptr : std::make_unique<Nvtx>(domain);
}

void name_stream(cudaStream_t stream, const std::string& name) {
  nvtxNameCudaStreamA(stream, name.c_str());
}

}  // namespace planeflow::detail
