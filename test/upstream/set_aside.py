"""The cases of upstream's suite that do not apply to Nereid. They still run, and count here only if they fail."""

import re

from text_checks import IR_TEXT, WORDING

PRIVATE = "upstream's private objects"
HARDWARE = "a GPU that is not a target"
LIFTED = "a refusal that Nereid lifts"

# (the case, the failure, the reason). Both are regular expressions, so that any other failure still counts.
_RULES = [
    (r"test_pointer_arguments\[cpu\]", "DID NOT RAISE", LIFTED),  # CPU tensors go to the simulator.
    (r"test_call\[1-noinline", "assert '' != ''", LIFTED),
    ("test_err_in_unary_op|test_min_dot_size|test_power_of_two_shapes", "DID NOT RAISE", LIFTED),
    (r"test_fp8_support\[dtype2\]|test_typeconvert.*float8e4nv", "DID NOT RAISE", LIFTED),
    ("test_autotuner.py::test_hooks", "assert False is True", LIFTED),  # It needs 100 stages to exhaust shared memory.
    (r"test_fp8_support\[dtype4\]", "DID NOT WARN", WORDING),
    ("test_num_ctas_pre_sm90", "Regex pattern did not match", WORDING),
    ("test_prune_all_configs", "no configuration to try", WORDING),
    ("test_poison_return", "not None", IR_TEXT),  # It looks for `ub.poison` where a function returns nothing.
    ("test_override_ttgir", "ir_override takes", IR_TEXT),
    ("test_passing_tuple_to_make_tensor_descriptor", "constexpr_type", PRIVATE),
    ("test_async_compile", r"len\(\{\}\)", PRIVATE),  # From 3.8 on, it counts unfinished kernels in a private table.
    ("test_remote_cache_manager_get_group", "is None", PRIVATE),  # It knows the names that a group is stored under.
    (r"test_tensor_descriptor_reduce.*float16-m(in|ax)", "DID NOT RAISE", LIFTED),
    ("test_launch_with_options", "third_party/nvidia", PRIVATE),
    ("test_interpreter_implicit_cvt", "cannot import", PRIVATE),
    (r"test_preload$", "DID NOT RAISE", LIFTED),  # A specialisation suits any target.
    ("test_override_arch.*sm70", "need sm_80", HARDWARE),
]


def reason_for(case: str, failure: str) -> str | None:
    for case_pattern, failure_pattern, reason in _RULES:
        if re.search(case_pattern, case) and re.search(failure_pattern, failure):
            return reason
    return None
