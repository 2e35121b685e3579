#pragma once

/* Filters for 8-bit images, callable from any language. Each works in place on a region that is
 * `width` bytes by `height` rows, whose rows start `stride` bytes apart. Bytes outside it stay
 * untouched. Each returns null, or a message that lasts until the thread's next call. */

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

const char* frame_invert(unsigned char* region, size_t width, size_t height, size_t stride);

/* Blurs each row of RGB pixels, takes the difference from the original, and inverts that. */
const char* frame_sketch(unsigned char* region, size_t width, size_t height, size_t stride);

#ifdef __cplusplus
}
#endif
