#include "by_hand/rows.hpp"
#include "cases.hpp"

namespace bench {

void by_hand(Suite& suite) {
  const auto row = [&](const std::string& name, void (*measure)(Suite&, const std::string&)) {
    suite.attempt(name, [&] { measure(suite, name); });
  };
  row("16 MiB in and out", in_and_out);
  row("sweep", size_sweep);
  row("pitched region", pitched_region);
  row("stencil", stencil);
  row("4 producers", [](Suite& s, const std::string& name) { time_producers(s, name, true); });
  row("copy_if", copy_if);
  row("histogram", histogram);
  row("scan", scan);
  row("reduced planes", reduced_planes);
  row("large accumulate", large_accumulate);
  row("large produced items", large_produced_items);
  row("large consumed items", large_consumed_items);
  row("IIR filter", iir_filter);
  row("k-means", k_means);
  row("live stream", live_stream);
}

}  // namespace bench
