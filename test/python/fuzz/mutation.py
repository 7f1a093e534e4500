"""Damages the text of a random kernel, or of its TTIR. The compiler owes each a result or a diagnostic."""

import re
from random import Random

import triton
import triton.language
from triton._C import libtriton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompilationError, make_backend
from triton.runtime.jit import mangle_type

from .generator import generate
from .runner import Failure, load_kernel, make_arguments, make_tensors

TOKEN = re.compile(
    r"""\s+|%[\w#]+|-?\d+|[if]\d+\b|bf16|x(?=[\dbif!])|[A-Za-z_][\w.]*|"[^"\n]*"|'[^'\n]*'|[<>=!/*]=?|."""
)
NUMBERS = ["0", "1", "2", "3", "-1", "16", "64", "2147483647", "-2147483648", "4294967296", "18446744073709551616"]
STRANGERS = {
    "kernel": "None True 1.5 () [] 'text' tl tl.float32 kernel pid (1,2) float('nan')".split(),
    "ttir": "i1 i4 index f64 f8E5M2 !tt.ptr<f32> ? %arg0 true array<i32> unit".split(),
}
#: Random kernels use only part of the language; mutants call the rest, with whatever arguments are there.
BUILTINS = sorted(f"tl.{name}" for name in triton.language.__all__ if callable(getattr(triton.language, name)))


def _kind(token):
    """Tokens of one kind can often stand in for each other, which gets a mutant past the parser."""
    kinds = (r"%.*", r"-?\d+", r"[if]\d+|bf16", r"arith\..*i", r"arith\..*", r"tt\..*", r"tl\.(u?int|b?float).*")
    kinds += (r"tl\..*", r"[vn]\d+", r"\w+", r"[-+*%&|^]|[<>=!/]=?", r".*")
    return next(kind for kind in kinds if re.fullmatch(kind, token, re.DOTALL))


def _rewire(text, random):
    """Gives one op of the TTIR another operand of the same type, or one constant another value."""
    types = dict(re.findall(r"(%\w+) = .* (\S+)\n", text))
    spots = [*re.finditer(r"%\w+\b(?! =|:)", text), *re.finditer(r"(?:(?<=constant )|(?<=dense<))-?\d+\b(?!\.)", text)]
    spot = random.choice(spots)
    earlier = [name for name in types if types[name] == types.get(spot[0]) and text.index(f"{name} =") < spot.start()]
    new = random.choice(earlier or [spot[0]]) if spot[0].startswith("%") else random.choice(NUMBERS)
    return text[: spot.start()] + new + text[spot.end() :]


def mutate(text, language, random):
    if language == "ttir" and "%" in text and random.random() < 0.4:
        return _rewire(_rewire(text, random), random)
    lines = text.splitlines(keepends=True)
    first = next(index for index, line in enumerate(lines) if re.match(r"def kernel|\s*tt\.func", line)) + 1
    vocabulary = [token for token in TOKEN.findall("".join(lines[first:])) if not token.isspace()]
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        here, there = (random.randrange(first, len(lines)) for _ in range(2))
        tokens = TOKEN.findall(lines[here])
        index = random.choice([index for index, token in enumerate(tokens) if not token.isspace()] or [0])
        action = random.choice(["swap", "copy", "drop", "everywhere", "stranger", *["sibling"] * 5])
        if action == "swap":
            lines[here], lines[there] = lines[there], lines[here]
        elif action == "copy":
            lines.insert(there, lines[here])
        elif action == "drop":
            lines[here] = "\n"
        else:
            old, kind = tokens[index], _kind(tokens[index])
            siblings = (
                NUMBERS if kind == _kind("0") else [each for each in set(vocabulary) | {old} if _kind(each) == kind]
            )
            if kind == _kind("tl.load") and random.random() < 0.6:
                siblings = BUILTINS
            new = random.choice(STRANGERS[language] if action == "stranger" else sorted(siblings))
            tokens[index] = new
            lines[here] = "".join(tokens)
            if action == "everywhere":
                lines = ["".join(new if token == old else token for token in TOKEN.findall(line)) for line in lines]
    return "".join(lines)


def mutants(seed, language, folder, count=20, original=None):
    """Yields `count` mutants of `original`, or of the program of `seed`: each text, and a function that compiles it.

    That function gives what went wrong, or "refused" or "compiled".
    """
    random, (program, _) = Random(seed), generate(seed)
    target = GPUTarget("cuda", random.choice([80, 89, 90, 90]), 32)
    options = make_backend(target).parse_options(program.options)
    arguments = make_arguments(program, make_tensors(program, "cpu"))
    types = dict(zip(program.parameters, map(mangle_type, arguments), strict=True))
    aligned = [["tt.divisibility", 16]]

    def trace(source):
        kernel = load_kernel(source, folder)
        signature = {name: types.get(name, "i32") for name in kernel.arg_names}
        facts = {(index,): aligned for index, type in enumerate(signature.values()) if type[0] in "*i"}
        return ASTSource(kernel, signature, attrs=facts).make_ir(target, options, {}, {}, libtriton.ir.context())

    def attempt(text):
        try:
            libtriton.compile(
                libtriton.ir.parse_module(text, libtriton.ir.context()) if language == "ttir" else trace(text),
                capability=target.arch,
                num_warps=options.num_warps,
                num_stages=options.num_stages,
                extern_libs=[path for _, path in options.extern_libs],
                reproducer_dir=str(folder),
                verify_each=True,
                texts=False,
            )
        except (libtriton.UserError, CompilationError):
            return "refused"
        except Exception as error:
            return Failure(f"{type(error).__name__}: {error}")
        return "compiled"

    original = original or (trace(program.source()).str_nodebug() if language == "ttir" else program.source())
    for _ in range(count):
        text = mutate(original, language, random)
        if language == "ttir" or _is_a_module(text):
            yield text, lambda text=text: attempt(text)


def _is_a_module(text):
    """Whether Python itself accepts the mutant, and it still defines a kernel."""
    try:
        scope = {"triton": triton}
        exec(text.replace("@triton.jit\n", ""), scope)
    except Exception:
        return False
    return "kernel" in scope and text.count("@triton.jit\n") == text.count("def ")
