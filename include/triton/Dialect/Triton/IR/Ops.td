// Every op of the dialect.

include "triton/Dialect/Triton/IR/DescriptorOps.td"
include "triton/Dialect/Triton/IR/ElementwiseOps.td"
include "triton/Dialect/Triton/IR/MemoryOps.td"
include "triton/Dialect/Triton/IR/ProgramOps.td"
include "triton/Dialect/Triton/IR/ShapeOps.td"
include "triton/Dialect/Triton/IR/TileOps.td"
