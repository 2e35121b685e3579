#include "transform_command.hpp"

#include <fmt/format.h>

#include <charconv>
#include <memory>

#include "config_flags.hpp"
#include "input_flags.hpp"
#include "spelling.hpp"
#include "terminal.hpp"

namespace planeflow::cli {
namespace {

std::string is_not_empty(const std::string& text) { return text.empty() ? "it is empty" : ""; }

datasets::Shard parse_shard(const std::string& text) {
  const auto read = [](std::string_view digits, std::size_t& number) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    return error == std::errc() && end == digits.end();
  };
  datasets::Shard shard;
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos || !read(text.substr(0, slash), shard.index) ||
      !read(text.substr(slash + 1), shard.count))
    throw CLI::ValidationError("--shard", fmt::format("{:?} is not K/N, such as 0/30", text));
  return shard;
}

}  // namespace

TransformCommand::TransformCommand(CLI::App& parent, const Declaration* transform, bool tunes)
    : command_(transform != nullptr
                   ? parent.add_subcommand(transform->name, transform->help)
                   : parent.add_subcommand("run", "The chain that a recipe holds")),
      tunes_(tunes),
      chain_flags_(*command_, transform) {
  add_input_flags(*command_, inputs_);
  command_
      ->add_flag("--stack-channels", inputs_.stack_channels,
                 "An example keeps its recording's channels: (examples, channels, rows, columns)")
      ->group("Inputs");
  add_events_flag();
  command_
      ->add_option("-o,--output", outputs_.path,
                   tunes ? "The config file to write"
                         : "OUT.npy for one array, OUT.h5 or OUT.zarr for one with its labels, "
                           "axes and recipe, "
                           "or OUT/ for a file for each plane")
      ->required()
      ->check(is_not_empty)
      ->type_name("OUT");
  command_
      ->add_option("--dtype", dtype_,
                   "uint8 spreads --range, or else each plane's own, over 0 to 255 [float32]")
      ->check(CLI::IsMember({"float32", "float16", "uint8", "complex64"}))
      ->type_name("");
  command_->add_flag("--force", outputs_.force, "Replace what exists");
  if (tunes) {
    command_->add_option("--time-limit", seconds_, "Seconds to tune for [8]")
        ->check(CLI::PositiveNumber)
        ->type_name("");
  } else {
    add_run_flags();
  }
  add_config_flags(*command_);
}

void TransformCommand::add_events_flag() {
  command_
      ->add_option(
          "--events", inputs_.events,
          "Start each --window at a row of this table, which has a column \"start\" "
          "(samples) or \"seconds\", \"file\" for several inputs, and any labels; or at "
          "the inputs' own \"annotations\". With {stem} in the name, each input has its own")
      ->check(is_not_empty)
      ->type_name("FILE.csv")
      ->group("Inputs");
  command_
      ->add_flag("--onsets-only", inputs_.onsets_only,
                 "One window at each event's onset, however long the event lasts")
      ->group("Inputs");
  command_->add_option("--select", inputs_.select, "Only the events with such a label")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("[COLUMN=]PATTERN,...")
      ->group("Inputs");
}

void TransformCommand::add_run_flags() {
  command_->add_flag("--resume", outputs_.resume, "Go on with an unfinished run, if there is one");
  command_
      ->add_option_function<std::string>(
          "--shard", [this](const std::string& text) { outputs_.shard = parse_shard(text); },
          "Make only part K of N of OUT.zarr, counted from 0, as in a job array")
      ->type_name("K/N");
  command_
      ->add_option("--format", format_,
                   "Of the files in OUT/; png is uint8, in grey or by --colormap [npy]")
      ->check(CLI::IsMember({"npy", "png"}))
      ->type_name("");
  command_
      ->add_option(
          "--group-by", outputs_.group_by,
          "A subfolder of OUT/ for each value of this label, given by name or number from 1")
      ->check(is_not_empty)
      ->type_name("LABEL");
  const auto add = [&](const char* flag, std::filesystem::path& path, const char* type,
                       const char* help) {
    command_->add_option(flag, path, help)->type_name(type)->group("Further outputs");
  };
  add("--index", outputs_.index, "FILE.csv",
      "Each plane's source, row or channel, length, start, labels, rate and unit");
  add("--preview", outputs_.preview, "SHEET.png", "A contact sheet of up to 16 planes");
  add("--save-recipe", outputs_.save_recipe, "FILE.toml", "The chain, for planeflow run --recipe");
  add("--axes", outputs_.axes, "FILE.json", "Where the rows and columns lie, in Hz and seconds");
  add("--report", outputs_.report, "FILE.json", "Where the time went, and what bounds the job");
  add("--trace", outputs_.trace, "FILE.json", "A timeline that Perfetto opens");
}

int TransformCommand::execute() {
  const Chain chain = chain_flags_.read();
  const Config config = read_config(*command_);
  outputs_.dtype = DType::parse(dtype_);
  if (format_ == "png") outputs_.format = datasets::Outputs::Format::png;
  if (format_ == "png" && command_->count("--dtype") > 0 && dtype_ != "uint8")
    throw Error(Error::Kind::invalid_argument, "--format png holds uint8, not --dtype " + dtype_);
  if (!tunes_) return run(chain, config);
  for (const char* flag : {"--recipe", "--fir"}) {
    const CLI::Option* file = command_->get_option_no_throw(flag);
    if (std::error_code absent;
        file == nullptr || !*file ||
        !std::filesystem::equivalent(file->as<std::string>(), outputs_.path, absent))
      continue;
    throw Error(Error::Kind::invalid_argument,
                outputs_.path.string() + " is both an input and an output");
  }
  if (acts_for_all_ranks(*command_)) {
    datasets::tune(
        chain, inputs_, outputs_,
        {.config = config,
         .time_limit = std::chrono::duration<double>(seconds_),
         .log = [](const std::string& line) { fmt::print(stderr, "{}\n", for_terminal(line)); }});
  }
  return 0;
}

int TransformCommand::run(const Chain& chain, const Config& config) const {
  const auto ranks = command_->count("--no-mpi") > 0 ? std::make_unique<Ranks>() : join_launcher();
  // MPI may have set handlers of its own.
  handle_signals();
  const bool prints = ranks->rank() == 0;
  datasets::RunOptions options{.config = config, .ranks = ranks.get(), .spell = with_flags};
  for (const char* flag : {"--config", "--recipe", "--fir"}) {
    const CLI::Option* file = command_->get_option_no_throw(flag);
    if (file != nullptr && *file) options.protected_files.emplace_back(file->as<std::string>());
  }
  try {
    const datasets::Summary summary = [&] {
      ProgressBar bar(prints);
      options.progress = [&bar](double share) {
        bar.draw(share);
        return !is_interrupted();
      };
      options.warn = [&bar](const std::string& warning) { bar.warn(warning); };
      return datasets::run(chain, inputs_, outputs_, options);
    }();
    if (prints) print_summary(summary);
    return 0;
  } catch (...) {
    // All ranks know of the failure. One tells of it, and before MPI ends, since a launcher kills
    // the others once any rank has left.
    return report_failure(std::current_exception(), prints);
  }
}

}  // namespace planeflow::cli
