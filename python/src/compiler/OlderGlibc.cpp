// LLVM calls one function that came with glibc 2.36. With a definition of our own, a wheel that is
// built on Debian 12 also loads on Ubuntu 22.04.

#include <cstdint>
#include <random>

extern "C" uint32_t arc4random() noexcept { return std::random_device()(); }
