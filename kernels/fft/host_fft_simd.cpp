// What takes a line of complex values into the FFTs on bundles, and back.

#include <algorithm>

#include <planeflow/detail/sizes.hpp>

#include "fft/host_fft.hpp"

#define HWY_TARGET_INCLUDE "fft/host_fft_simd.cpp"
#define PLANEFLOW_WITH_AVX512
#include "common/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {
namespace {

/// The FFTs of a bundle's worth of a matrix's columns. Those from `count` on are taken as zeros,
/// since stray bits could be denormal numbers, which are slow.
void transform_down(const BundleFft& fft, const Complex* top, std::size_t pitch, std::size_t count,
                    Bundle* spectra) {
  for (std::size_t part = 0; part < bundle_size; part += vector_size) {
    const auto is_used = hn::FirstN(floats, std::clamp(count, part, bundle_size) - part);
    for (std::size_t row = 0, rows = fft.size(); row < rows; ++row) {
      const Complexes z = load_interleaved(top + row * pitch + part);
      store({hn::IfThenElseZero(is_used, z.re), hn::IfThenElseZero(is_used, z.im)}, spectra[row],
            part);
    }
  }
  fft.forward(spectra);
}

/// Stores such spectra as columns, from the first bin to the last.
void store_in_order(const BundleFft& fft, const Bundle* spectra, Complex* top, std::size_t pitch) {
  for (const std::size_t place : fft.places()) {
    for (std::size_t part = 0; part < bundle_size; part += vector_size) {
      store_interleaved(load(spectra[place], part), top + part);
    }
    top += pitch;
  }
}

void transform_columns(const BundleFft& fft, Complex* matrix, std::size_t count, WideBundle* room) {
  auto* spectra = reinterpret_cast<Bundle*>(room);
  for (std::size_t first = 0; first < count; first += bundle_size) {
    transform_down(fft, matrix + first, wide_bundle_size, count - first, spectra);
    store_in_order(fft, spectra, matrix + first, wide_bundle_size);
  }
}

/// Twiddles the spectra of the columns from `first` on, and transposes them. `bands` has a band of
/// `pitch` bundles for each bundle's worth of rows. The last row fills up the last band.
void store_in_bands(const FourStepFft& fft, const Bundle* spectra, std::size_t first, Bundle* bands,
                    std::size_t pitch) {
  const std::size_t rows = fft.down.size();
  const std::size_t* places = fft.down.places().data();
  const Complex* coarse = &fft.coarse_twiddles[first / octet_size * rows];
  const WideBundle* fine = fft.fine_twiddles.data();
  for (std::size_t top = 0; top < round_up(rows, bundle_size); top += vector_size) {
    for (std::size_t part = 0; part < bundle_size; part += vector_size) {
      Floats re[vector_size];
      Floats im[vector_size];
      for (std::size_t i = 0; i < vector_size; ++i) {
        const std::size_t row = std::min(top + i, rows - 1);
        const Complexes z =
            load(spectra[places[row]], part) * (load(fine[row], part) * broadcast(coarse[row]));
        re[i] = z.re;
        im[i] = z.im;
      }
      Bundle* out = bands + top / bundle_size * pitch + first + part;
      transpose(re);
      for (std::size_t i = 0; i < vector_size; ++i) {
        hn::Store(re[i], floats, out[i].re + top % bundle_size);
      }
      transpose(im);
      for (std::size_t i = 0; i < vector_size; ++i) {
        hn::Store(im[i], floats, out[i].im + top % bundle_size);
      }
    }
  }
}

void four_steps(const FourStepFft& fft, Complex* line, WideBundle* room) {
  const std::size_t rows = fft.down.size();
  const std::size_t columns = fft.along.size();
  const std::size_t pitch = round_up(columns, bundle_size);
  auto* spectra = reinterpret_cast<Bundle*>(room);
  Bundle* bands = spectra + rows;
  for (std::size_t first = 0; first < columns; first += bundle_size) {
    transform_down(fft.down, line + first, columns, columns - first, spectra);
    store_in_bands(fft, spectra, first, bands, pitch);
  }
  // The last band's filling lands on bins of the first band, so the last goes first.
  for (std::size_t band = divide_up(rows, bundle_size); band-- > 0;) {
    fft.along.forward(bands + band * pitch);
    store_in_order(fft.along, bands + band * pitch, line + band * bundle_size, rows);
  }
}

#if HWY_TARGET != HWY_AVX3
void convolve_with_chirp(const BluesteinFft& fft, Complex* line, WideBundle* room) {
  auto* values = reinterpret_cast<Octet*>(room);
  Octet* spectrum = values + fft.filter.size();
  const Octet* chirp = fft.chirp.data();
  const std::size_t count = fft.chirp.size();
  std::fill_n(line + fft.size, line_padding, Complex{});
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t part = 0; part < octet_size; part += vector_size) {
      store(load_interleaved(line + i * octet_size + part) * load(chirp[i], part), values[i], part);
    }
  }
  std::fill(values + count, spectrum, Octet{});
  fft.block.forward(values, spectrum);
  fft.block.inverse(spectrum, fft.filter.data(), values);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t part = 0; part < octet_size; part += vector_size) {
      store_interleaved(load(values[i], part) * load(chirp[i], part), line + i * octet_size + part);
    }
  }
}
#endif

}  // namespace
}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planeflow::detail {

void transform_columns(const BundleFft& fft, Complex* matrix, std::size_t count, WideBundle* room) {
  PLANEFLOW_SIMD_512(transform_columns)(fft, matrix, count, room);
}

void FourStepFft::forward(Complex* line, WideBundle* room) const {
  PLANEFLOW_SIMD_512(four_steps)(*this, line, room);
}

void BluesteinFft::forward(Complex* line, WideBundle* room) const {
  PLANEFLOW_SIMD(convolve_with_chirp)(*this, line, room);
}

}  // namespace planeflow::detail
#endif
