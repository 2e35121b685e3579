#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace planeflow::datasets {

using Colour = std::array<std::uint8_t, 3>;

/// Places are counted from the top left.
struct Box {
  std::size_t left = 0;
  std::size_t top = 0;
  std::size_t width = 0;
  std::size_t height = 0;

  [[nodiscard]] std::size_t right() const { return left + width; }
  [[nodiscard]] std::size_t bottom() const { return top + height; }
};

/// A white picture to draw on. What falls outside it is dropped.
class Canvas {
 public:
  static constexpr std::size_t letter_width = 6;
  static constexpr std::size_t letter_height = 9;
  static constexpr Colour ink{40, 40, 40};

  Canvas(std::size_t width, std::size_t height)
      : width_(width), height_(height), pixels_(width * height, {255, 255, 255}) {}

  void fill(const Box& box, Colour colour);
  /// A character beyond ASCII is drawn as a question mark.
  void write(std::size_t left, std::size_t top, std::string_view text);
  [[nodiscard]] std::string png() const;

 private:
  std::size_t width_;
  std::size_t height_;
  std::vector<Colour> pixels_;
};

}  // namespace planeflow::datasets
