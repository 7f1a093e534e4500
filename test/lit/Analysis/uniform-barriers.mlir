// RUN: triton-opt %s -split-input-file -verify-uniform-barriers -verify-diagnostics

llvm.func @__assertfail()

// A loop over uniform values, whose body has a divergent branch and an exit through an assert.
llvm.func @accepted(%n: i32, %p: !llvm.ptr<1>) {
  %tid = nvvm.read.ptx.sreg.tid.x : i32
  %pid = nvvm.read.ptx.sreg.ctaid.x : i32
  %few = llvm.icmp "ult" %tid, %n : i32
  llvm.br ^loop(%pid : i32)
^loop(%i: i32):
  llvm.cond_br %few, ^store, ^check
^store:
  llvm.store %i, %p : i32, !llvm.ptr<1>
  llvm.br ^check
^check:
  llvm.cond_br %few, ^fail, ^latch
^fail:
  llvm.call @__assertfail() : () -> ()
  llvm.unreachable
^latch:
  nvvm.barrier0
  %loaded = llvm.load %p : !llvm.ptr<1> -> i32
  %step = llvm.freeze %loaded {ttg.uniform} : i32
  %next = llvm.add %i, %step : i32
  %more = llvm.icmp "slt" %next, %n : i32
  llvm.cond_br %more, ^loop(%next : i32), ^exit
^exit:
  llvm.return
}

// -----

llvm.func @branch_on_thread(%n: i32, %uniform: i1) {
  // expected-note @below {{the branch depends on this 'nvvm.read.ptx.sreg.tid.x'}}
  %tid = nvvm.read.ptx.sreg.tid.x : i32
  %few = llvm.icmp "ult" %tid, %n : i32
  llvm.cond_br %few, ^outer, ^exit
^outer:
  llvm.cond_br %uniform, ^inner, ^exit
^inner:
  // expected-error @below {{this barrier depends on a branch that threads may take differently}}
  nvvm.barrier0
  llvm.br ^exit
^exit:
  llvm.return
}

// -----

llvm.func @early_return_on_a_load(%p: !llvm.ptr<1>) {
  // expected-note @below {{'llvm.load'}}
  %done = llvm.load %p : !llvm.ptr<1> -> i1
  llvm.cond_br %done, ^exit, ^work
^exit:
  llvm.return
^work:
  // expected-error @below {{this barrier depends on a branch}}
  llvm.inline_asm has_side_effects "bar.sync 0;", "" : () -> ()
  llvm.return
}

// -----

// Both incoming values are uniform, but the choice between them is not.
llvm.func @join_of_a_divergent_branch(%n: i32, %a: i1, %b: i1) {
  // expected-note @below {{tid.x}}
  %tid = nvvm.read.ptx.sreg.tid.x : i32
  %few = llvm.icmp "ult" %tid, %n : i32
  llvm.cond_br %few, ^other, ^join(%a : i1)
^other:
  llvm.br ^join(%b : i1)
^join(%c: i1):
  llvm.cond_br %c, ^sync, ^exit
^sync:
  // expected-error @below {{this barrier depends on a branch}}
  nvvm.barrier0
  llvm.br ^exit
^exit:
  llvm.return
}

// -----

// The counter is uniform on each trip, but threads leave on different trips.
llvm.func @count_of_a_divergent_loop(%n: i32) {
  // expected-note @below {{tid.x}}
  %tid = nvvm.read.ptx.sreg.tid.x : i32
  llvm.br ^loop(%n : i32)
^loop(%i: i32):
  %next = llvm.add %i, %n : i32
  %more = llvm.icmp "ult" %next, %tid : i32
  llvm.cond_br %more, ^loop(%next : i32), ^after
^after:
  %c = llvm.icmp "eq" %next, %n : i32
  llvm.cond_br %c, ^sync, ^exit
^sync:
  // expected-error @below {{this barrier depends on a branch}}
  nvvm.barrier0
  llvm.br ^exit
^exit:
  llvm.return
}

// -----

llvm.func @sync_if(%c: i1) {
  llvm.cond_br %c, ^sync, ^exit
^sync:
  // expected-error @below {{this barrier depends on a branch}}
  nvvm.barrier0
  llvm.br ^exit
^exit:
  llvm.return
}

llvm.func @argument_of_a_call() {
  // expected-note @below {{'llvm.inline_asm'}}
  %c = llvm.inline_asm "setp.eq.u32 $0, %laneid, 0;", "=b" : () -> i1
  llvm.call @sync_if(%c) : (i1) -> ()
  llvm.return
}

// -----

llvm.func @sync() {
  // expected-error @below {{this barrier depends on a branch}}
  nvvm.barrier0
  llvm.return
}

llvm.func @divergent_call_in_an_endless_loop(%n: i32) {
  // expected-note @below {{tid.x}}
  %tid = nvvm.read.ptx.sreg.tid.x : i32
  %few = llvm.icmp "ult" %tid, %n : i32
  llvm.br ^loop
^loop:
  llvm.cond_br %few, ^call, ^latch
^call:
  llvm.call @sync() : () -> ()
  llvm.br ^latch
^latch:
  llvm.br ^loop
}
