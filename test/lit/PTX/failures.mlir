// RUN: triton-opt %s -split-input-file -emit-ptx -verify-diagnostics

// expected-error @below {{the kernel calls missing, which neither libdevice nor any of extern_libs defines}}
module {
  llvm.func @missing()
  llvm.func @kernel() attributes {nvvm.kernel} {
    llvm.call @missing() : () -> ()
    llvm.return
  }
}

// -----

// expected-error @below {{invalid inline assembly}}
module {
  llvm.func @kernel(%x: i32) attributes {nvvm.kernel} {
    llvm.inline_asm has_side_effects "mov.b32 %r0, $0;", "q2" %x : (i32) -> ()
    llvm.return
  }
}

// -----

// expected-error @below {{LLVM stopped with a fatal error: Cannot select}}
module {
  llvm.func @kernel(%p: !llvm.ptr<1>, %x: f64) attributes {nvvm.kernel} {
    %y = llvm.intr.sin(%x) : (f64) -> f64
    llvm.store %y, %p : f64, !llvm.ptr<1>
    llvm.return
  }
}
