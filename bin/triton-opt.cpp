// triton-opt without Python, for debuggers and sanitizers. The wheel's command runs the same
// function inside `libtriton`.

#include "triton/Compiler/OptMain.h"

int main(int argc, char **argv) { return mlir::triton::optMain(argc, argv); }
