#pragma once

// A missing file stops the compiler at once. After #error it would go on to a hundred more errors.
#if __cplusplus < 202002L
#define PLANEFLOW_REFUSAL "planeflow needs C++20; compile with -std=c++20"
#include PLANEFLOW_REFUSAL
#endif
