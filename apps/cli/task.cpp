#include "cli/task.hpp"

#include "cli/failure.hpp"
#include "host/threads.hpp"

namespace planeflow::cli {
namespace {

std::shared_ptr<const detail::Transform> compile(const Request& request,
                                                 const std::function<double()>& rate) {
  try {
    return request.command.compile({request.flags, rate});
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::invalid_argument) throw;
    refuse_usage("{}", error.what());
  }
}

Catalog open_catalog(const Request& request, const std::vector<std::filesystem::path>& own) {
  // A mistyped parameter is refused before any file is read.
  compile(request, [] { return 1; });
  return {request.inputs, request.reading, own,
          request.config.host_threads.value_or(detail::usable_threads())};
}

}  // namespace

Task::Task(const Request& asked, const std::vector<std::filesystem::path>& own)
    : request(asked), catalog(open_catalog(asked, own)) {
  const std::optional<double> given = detail::Arguments{request.flags}.number("--sample-rate");
  if (given) catalog.check_sample_rate(*given);
  transform_ = compile(request, [&] { return given ? *given : catalog.common_sample_rate(); });
  std::size_t total = 0;
  for (std::size_t signal = 0; signal < count(); ++signal) {
    try {
      total = detail::checked_sum(total, plane_bytes(signal));
    } catch (const Error& error) {
      refuse_data("{}: {}", catalog.describe(signal), error.what());
    }
  }
}

detail::BindingSpec Task::planes(std::span<const std::size_t> chosen) const {
  detail::BindingSpec spec{.role = detail::Role::output, .element_bytes = request.type().bytes};
  auto& lengths = spec.lengths.emplace();
  for (const std::size_t signal : chosen) lengths.push_back(shape(signal).size());
  return spec;
}

detail::JobSpec Task::job(const Config& config, detail::BindingSpec signals,
                          detail::BindingSpec planes) const {
  JobOptions options;
  options.trace = !request.trace.empty();
  return transform_job(config, options, transform_, std::move(signals), std::move(planes));
}

void Task::naming_sources(std::span<const std::size_t> chosen,
                          const std::function<void()>& run) const {
  try {
    run();
  } catch (const detail::SignalError& error) {
    const bool may_be_padding = error.problem().ends_with("NaN") && !request.reading.trim_nan;
    refuse_data("{}: {}{}", catalog.describe(chosen[error.signal()]), error.problem(),
                may_be_padding ? " or missing; if rows are padded with NaN, add --trim-nan" : "");
  }
}

}  // namespace planeflow::cli
