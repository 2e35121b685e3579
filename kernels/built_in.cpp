#include <planeflow/ambiguity.hpp>
#include <planeflow/cwt.hpp>
#include <planeflow/gaf.hpp>
#include <planeflow/mtf.hpp>
#include <planeflow/recurrence.hpp>
#include <planeflow/scalogram.hpp>
#include <planeflow/spectrogram.hpp>
#include <planeflow/steps.hpp>
#include <planeflow/synchrosqueeze.hpp>
#include <planeflow/welch.hpp>
#include <planeflow/wigner.hpp>

namespace planeflow {

std::vector<Declaration> built_in_declarations() {
  // clang-format off
  return {
      Notch::declaration(),
      Highpass::declaration(),
      Lowpass::declaration(),
      Fir::declaration(),
      Reference::declaration(),
      Resample::declaration(),
      Preemphasis::declaration(),
      FixLength::declaration(),
      Window::declaration(),
      Standardize::declaration(),

      Cwt::declaration(),
      Scalogram::declaration(),
      Spectrogram::declaration(),
      Welch::declaration(),
      Synchrosqueeze::declaration(),
      Wigner::declaration(),
      Ambiguity::declaration(),
      Gaf::declaration(),
      Mtf::declaration(),
      Recurrence::declaration(),

      Average::declaration(),
      Bands::declaration(),
      Decibels::declaration(),
      Log::declaration(),
      Gain::declaration(),
      FixColumns::declaration(),
      Rescale::declaration(),
      Mfcc::declaration(),
      Normalize::declaration(),
      Resize::declaration(),
      Range::declaration(),
      Colormap::declaration(),
  };
  // clang-format on
}

}  // namespace planeflow
