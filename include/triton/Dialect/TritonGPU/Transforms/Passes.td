// The passes that prepare a kernel for layout assignment, and those that finish it afterwards.

include "mlir/Pass/PassBase.td"

class TTG_Pass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::mlir::triton::gpu::TritonGPUDialect"];
}

def UseTensorMapsPass : TTG_Pass<"ttg-use-tensor-maps"> {
  let summary = "Hands tensor descriptors to the tensor memory accelerator, where there is one";
  let description = [{
    A descriptor becomes a tensor map if it is used directly, for loads, stores and the reductions
    that the hardware has, and if none of its accesses has to be ordered: the kernel does not both
    read and write its tensor, and has no explicit barrier and no atomic that orders the program.
    The other descriptors are left to `triton-lower-descriptors`. Changes no result.
  }];
}

def ScalarizeIncrementsPass : TTG_Pass<"ttg-scalarize-increments"> {
  let summary = "Makes loops carry a scalar offset instead of a tile of addresses";
  let description = [{
    A tile of pointers or integers to which each trip adds one amount is rebuilt from its initial
    value and the sum so far. It is then free to recompute in any layout. Changes no result.

    ```mlir
    scf.for ... iter_args(%p = %first) { ...; scf.yield tt.addptr(%p, tt.splat(%step)) }
    // becomes
    scf.for ... iter_args(%sum = %c0) { %p = tt.addptr(%first, tt.splat(%sum)); ...
                                        scf.yield arith.addi(%sum, arith.extsi(%step)) }
    ```
  }];
}

def CheckIndexDivisionPass : TTG_Pass<"ttg-check-index-division"> {
  let summary = "Lets accesses at `index % n` and `index // n` be vectors where the sign is not proved";
  let description = [{
    `index % n` runs through consecutive values only while `index` is not negative. If only an
    overflow could make it so, the op gets `ttg.checked`, and the elements of an access that follow
    from a negative index get an address that faults. If a valid program could, the op and the
    accesses that gain by it get `ttg.doubted`: they test the sign, and have a loop over single
    elements behind the test. Other users of the division keep an exact copy.
  }];
}

def RoundSharedProductsPass : TTG_Pass<"ttg-round-shared-products"> {
  let summary = "Keeps a product that has several uses from being fused into any of them";
  let description = [{
    A fused multiply-add does not round its product, so `x * s - max(x * s)` would have no zero.
    Such a product gets `ttg.rounded`. This changes numerics.

    A sum, difference or product of two loads of 16-bit floats that is made in `f32` and rounded back at once is
    made in 16 bits, which gives the same bits, as it is kept from being fused too.
  }];
}

def AssertAxisFactsPass : TTG_Pass<"ttg-assert-axis-facts"> {
  let summary = "Asserts at run time all that the compiler concludes about each value";
  let description = [{
    For testing the analysis of contiguity, constancy, alignment and range, and not part of any
    stage. Runs on TTIR, whose result `triton.compile` accepts. Hints on tiles are not believed.
  }];
}

def PrepareDotsPass : TTG_Pass<"ttg-prepare-dots"> {
  let summary = "Suits each dot's factors to the target's tensor cores";
  let description = [{
    Each dot gets its `ttg.unit`. 8-bit floats that the tensor cores cannot take are widened to `f16`, in which both kinds are
    exact. A tf32 dot whose `a` comes from another dot gets `ttg.chained`, which lets `mma.sync` take
    that result from the registers that it is in. Changes only the order in which floats are summed.
  }];
}

def AssignRolesPass : TTG_Pass<"ttg-assign-roles"> {
  let summary = "Has a warpgroup of its own fetch the factors of loops on `wgmma`";
  let description = [{
    Applies to the loops in or with `tt.warp_specialize` under `ttg.schedule-hints`, and to all under
    `ttg.auto-schedule` or `ttg.wants-pairs`. A load through pointers that is provably a box becomes
    a tensor copy, whose map is one more parameter. The producer runs a copy of the kernel's scalar
    code, so a ring goes on from loop to loop and from tile to tile. In a pair of programs each
    producer computes both programs' boxes, and equal ones are multicast. Where none of this applies,
    `ttg.remarks` says why. Changes no result.
  }];
}

def PipelinePass : TTG_Pass<"ttg-pipeline"> {
  let summary = "Fetches a loop's tiles some trips ahead, into shared memory";
  let description = [{
    Applies to the loads that feed a dot, and to all loads of a loop with `tt.num_stages`. A copy of
    the code that computes their addresses runs ahead of the loop and fills a ring of buffers, at
    one barrier a trip. A loop around a single dot also fetches each step's fragments during the
    step before, across trips. A `wgmma` that only accumulates runs on into the next trip, and
    the second of two is started a trip late, so that it overlaps the work between them. In a nest
    with `tt.flatten`, the next tile's first copies start before this tile's epilogue. A load stays
    as it is if the loop may write what it reads. Changes no result.

    In a loop with a reduction, a scan or a dot and no `tt.num_stages`, other small loads are made one
    trip ahead, into at most 16 registers, or 4 beside a dot.

    ```mlir
    scf.for { ttg.async_copy ...; ttg.async_commit }   // fills every slot
    ttg.async_wait; gpu.barrier
    scf.for {
      tt.dot(ttg.local_load, ttg.local_load)
      ttg.async_wait; gpu.barrier                      // the next slot is full, and this one free
      ttg.async_copy ...; ttg.async_commit
    }
    ```
  }];
}

def StageOperandsPass : TTG_Pass<"ttg-stage-operands"> {
  let summary = "Gives buffers to the tensor loads and warpgroup dots outside pipelined loops";
  let description = [{
    Each `ttg.tensor_load` becomes a copy and a wait, and each `tt.dot` that suits `wgmma` a
    `ttg.warpgroup_dot`. Changes only the order in which floats are summed.
  }];
}

def GroupLoadsPass : TTG_Pass<"ttg-group-loads"> {
  let summary = "Starts independent loads together";
  let description = [{
    A load moves up to the loads before it, and above reductions and conversions, whose barriers
    `ptxas` would not let it pass. It passes no store and no explicit barrier. A group takes at most
    64 registers, of which 16 may wait beside a reduction or a dot. Changes no result.
  }];
}

def MarkUnstableLoadsPass : TTG_Pass<"ttg-mark-unstable-loads"> {
  let summary = "Finds the loads whose replicas could disagree";
  let description = [{
    A volatile load, or a scalar load from memory that the kernel writes, gets `ttg.load_once`, so
    that a value which may steer control flow is the same in every thread.
  }];
}

def AllocateSharedPass : TTG_Pass<"ttg-allocate-shared"> {
  let summary = "Places buffers and scratch space in shared memory";
  let description = [{
    Sets `ttg.offset` on each op and `ttg.shared` and `ttg.registers` on the module. Space is reused
    by liveness, except that neighbouring ops get separate space, which saves a barrier, as long as no fewer programs
    stay resident. A large conversion is made in rounds for the same end.
  }];
}

def PlaceBarriersPass : TTG_Pass<"ttg-place-barriers"> {
  let summary = "Inserts the barriers that order accesses by different threads";
  let description = [{
    Separates overlapping accesses to shared memory; a load and a store through a common argument,
    unless each address belongs to one thread; atomics that order the whole program from the
    accesses that they order; and an assertion from the accesses that it guards. To keep its time
    linear, it also ends any run of 256 accesses with a barrier.
  }];
}

def PlaceWaitsPass : TTG_Pass<"ttg-place-waits"> {
  let summary = "Lets each warpgroup dot run for as long as it can";
  let description = [{
    A `ttg.warpgroup_wait` goes before the first use of the result, other than as the next dot's
    accumulator, or before the next barrier if that comes first. Changes no result.
  }];
}
