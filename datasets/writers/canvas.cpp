#include "writers/canvas.hpp"

#include <algorithm>
#include <span>

#include "writers/png.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t letters_across = 16;
constexpr std::size_t font_width = letters_across * Canvas::letter_width - 1;

/// ASCII from the space on.
// clang-format off
constexpr std::string_view font =
  "        #    # #          #   ##  #  #      #      #   #                                      #"
  "        #    # #   # #   #### ##  # # #     #     #     #     #     #                         #"
  "        #         ##### # #      #  # #          #       #  # # #   #                        # "
  "        #          # #   ###    #    #           #       #   ###  #####        ###          #  "
  "        #         #####   # #  #    # # #        #       #  # # #   #                      #   "
  "                   # #  ####  #  ## #  #          #     #     #     #     #          ##   #    "
  "        #                 #   #  ##  ## #          #   #                  #          ##   #    "
  "                                                                         #                     "
  "                                                                                               "
  " ###    #    ###  ####     #  #####  ###  #####  ###   ###                                 ### "
  "#   #  ##   #   #     #   ##  #     #         # #   # #   #                #         #    #   #"
  "#  ##   #       #     #  # #  ####  #        #  #   # #   #   #     #     #   #####   #       #"
  "# # #   #     ##   ###  #  #      # ####     #   ###   ####              #             #     # "
  "##  #   #    #        # #####     # #   #   #   #   #     #               #   #####   #     #  "
  "#   #   #   #         #    #      # #   #   #   #   #     #   #     #      #         #         "
  " ###   ###  ##### ####     #  ####   ###    #    ###   ###          #                       #  "
  "                                                                   #                           "
  "                                                                                               "
  " ###    #   ####   #### ####  ##### #####  #### #   #  ###      # #   # #     #   # #   #  ### "
  "#   #  # #  #   # #     #   # #     #     #     #   #   #       # #  #  #     ## ## ##  # #   #"
  "# ### #   # #   # #     #   # #     #     #     #   #   #       # # #   #     # # # ##  # #   #"
  "# # # #   # ####  #     #   # ####  ####  #  ## #####   #       # ##    #     # # # # # # #   #"
  "# ### ##### #   # #     #   # #     #     #   # #   #   #       # # #   #     #   # #  ## #   #"
  "#     #   # #   # #     #   # #     #     #   # #   #   #   #   # #  #  #     #   # #  ## #   #"
  " #### #   # ####   #### ####  ##### #      #### #   #  ###   ###  #   # ##### #   # #   #  ### "
  "                                                                                               "
  "                                                                                               "
  "####   ###  ####   #### ##### #   # #   # #   # #   # #   # #####  ###  #      ###    #        "
  "#   # #   # #   # #       #   #   # #   # #   # #   # #   #     #  #    #        #   # #       "
  "#   # #   # #   # #       #   #   # #   # #   #  # #   # #     #   #     #       #  #   #      "
  "####  #   # ####   ###    #   #   #  # #  # # #   #     #     #    #      #      #             "
  "#     # # # #  #      #   #   #   #  # #  # # #  # #    #    #     #       #     #             "
  "#     #  #  #   #     #   #   #   #   #   ## ## #   #   #   #      #        #    #             "
  "#      ## # #   # ####    #    ###    #   #   # #   #   #   #####  ###      #  ###             "
  "                                                                                          #####"
  "                                                                                               "
  " #          #               #         ##        #       #      #  #      ##                    "
  "  #         #               #        #          #                 #       #                    "
  "       ###  ####   ####  ####  ###  ####   #### ####   ##     ##  #  #    #   ####  ####   ### "
  "          # #   # #     #   # #   #  #    #   # #   #   #      #  # #     #   # # # #   # #   #"
  "       #### #   # #     #   # #####  #    #   # #   #   #      #  ###     #   # # # #   # #   #"
  "      #   # #   # #     #   # #      #    #   # #   #   #      #  #  #    #   # # # #   # #   #"
  "       #### ####   ####  ####  ####  #     #### #   #  ###     #  #   #   ##  # # # #   #  ### "
  "                                              #                #                               "
  "                                           ###               ##                                "
  "                         #                                          ##    #    ##              "
  "                         #                                          #     #     #              "
  "####   #### # ###  #### ####  #   # #   # #   # #   # #   # #####   #     #     #    #         "
  "#   # #   # ##    #      #    #   # #   # #   #  # #  #   #    #  ##      #      ## # # #      "
  "#   # #   # #      ###   #    #   #  # #  # # #   #   #   #   #     #     #     #      #       "
  "#   # #   # #         #  #    #   #  # #  # # #  # #  #   #  #      #     #     #              "
  "####   #### #     ####    ##   ####   #    # #  #   #  #### #####   ##    #    ##              "
  "#         #                                               #                                    "
  "#         #                                            ###                                     ";
// clang-format on
static_assert(font.size() == 96 / letters_across * Canvas::letter_height * font_width);

}  // namespace

void Canvas::fill(const Box& box, Colour colour) {
  for (std::size_t y = box.top; y < std::min(box.bottom(), height_); ++y) {
    for (std::size_t x = box.left; x < std::min(box.right(), width_); ++x)
      pixels_[y * width_ + x] = colour;
  }
}

void Canvas::write(std::size_t left, std::size_t top, std::string_view text) {
  for (const char letter : text) {
    const std::size_t byte = static_cast<unsigned char>(letter);
    const bool continues_a_character = (byte & 0xc0U) == 0x80;
    if (continues_a_character) continue;
    const std::size_t index = (byte >= ' ' && byte <= '~' ? byte : '?') - ' ';
    const std::size_t corner =
        index / letters_across * letter_height * font_width + index % letters_across * letter_width;
    for (std::size_t y = 0; y < letter_height; ++y) {
      for (std::size_t x = 0; x + 1 < letter_width; ++x) {
        if (font[corner + y * font_width + x] == '#') fill({left + x, top + y, 1, 1}, ink);
      }
    }
    left += letter_width;
  }
}

std::string Canvas::png() const {
  return encode_png(std::as_bytes(std::span(pixels_)), {height_, width_, 3}, false);
}

}  // namespace planeflow::datasets
