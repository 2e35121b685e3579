#include "input_flags.hpp"

#include <string>
#include <vector>

namespace planeflow::cli {

void add_input_flags(CLI::App& command, datasets::Inputs& inputs) {
  const std::string group = "Inputs";
  const auto add_list = [&](const char* flag, std::vector<std::string>& list, const char* type,
                            const char* help) {
    command.add_option(flag, list, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name(type)
        ->group(group);
  };
  const auto add_count = [&](const char* flag, auto& count, const char* help) {
    // CLI11 would read 010 as eight.
    const Parameter parameter{.name = flag, .type = Parameter::Type::count};
    const auto read = [parameter, &count](const std::string& text) {
      count = std::get<std::size_t>(parameter.parse(text));
    };
    command.add_option_function<std::string>(flag, read, help)->type_name("N")->group(group);
  };
  const auto add_text = [&](const char* flag, std::string& text, const char* type,
                            const char* help) {
    command.add_option(flag, text, help)->type_name(type)->group(group);
  };
  const auto add_switch = [&](const char* flag, bool& value, const char* help) {
    command.add_flag(flag, value, help)->group(group);
  };

  command
      .add_option(
          "IN", inputs.paths,
          "Audio, NumPy, MATLAB, HDF5, EDF or SigMF files, text tables, or folders or tars of them")
      ->required()
      ->type_name("");
  add_list("--include", inputs.include, "PATTERN,...", "Take only such files, as with '*.wav'");
  add_list("--exclude", inputs.exclude, "PATTERN,...", "Leave out such files and folders");
  add_switch("--skip-bad", inputs.skip_bad, "Check every file first, and go on without bad ones");
  add_text("--raw", inputs.raw, "TYPE",
           "The files have no header, and hold samples such as int16, float32 or complex64");
  add_count("--raw-channels", inputs.raw_channels, "So many channels are interleaved there [1]");
  add_list("--variable", inputs.variables, "NAME,...",
           "The arrays to read from an .npz, MATLAB or HDF5 file, by name or pattern");
  command
      .add_option("--time-axis", inputs.time_axis,
                  "Where time runs: 0 if each column is a signal, 1 if each row is one")
      ->type_name("AXIS")
      ->group(group);
  add_count("--skip-rows", inputs.skip_rows, "The first N lines of a table are not part of it");
  add_text("--time-column", inputs.time_column, "NAME|none",
           "A table's column of times, by name or number from 0");
  add_text("--time-unit", inputs.time_unit, "UNIT", "Of that column's numbers, such as s or ms");
  add_list(
      "--channels", inputs.channels, "NAME,...",
      "The channels or columns to read, by name, pattern, number from 0, or range such as 0..15");
  add_text("--unit", inputs.unit, "UNIT",
           "Convert samples to this unit, such as uV, from their file's");
  add_switch("--iq", inputs.iq, "Two channels are the real and the imaginary part of one signal");
  add_switch("--mono", inputs.mono, "Take the mean of a recording's channels");
  add_count("--skip-columns", inputs.skip_columns, "The first N columns are labels");
  add_list("--label-columns", inputs.label_columns, "NAME,...",
           "These columns are labels, by name or number from 0; -1 is the last");
  command
      .add_option("--labels", inputs.labels,
                  "A table with a row for each input: its file's name, and any labels")
      ->check(CLI::ExistingFile.description(""))
      ->type_name("FILE.csv")
      ->group(group);
  add_switch("--labelled-only", inputs.labelled_only, "Take only the files that it names");
  add_switch("--trim-nan", inputs.trim_nan, "Drop the NaN at the end of each signal");
  add_text("--time-from-name", inputs.time_from_name, "FORMAT",
           "Put all files on one timeline, by the date in their names, such as '%Y%m%d_%H%M%S'");
  add_switch("--join", inputs.join, "The same, by the start that each file states");
  add_text("--time-zone", inputs.time_zone, "ZONE",
           "Of those dates, such as Europe/Berlin or +02:00 [UTC]");
  add_switch("--fill-gaps", inputs.fill_gaps, "Put a straight line through missing values");
}

}  // namespace planeflow::cli
