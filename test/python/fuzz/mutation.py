"""Damages the text of a random kernel, or of its TTIR. The compiler owes each a result or a diagnostic."""

import re
from random import Random

import triton
from triton._C import libtriton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompilationError, make_backend
from triton.runtime.jit import mangle_type

from .generator import generate
from .runner import Failure, load_kernel, to_torch

TOKEN = re.compile(
    r"""\s+|%[\w#]+|-?\d+|[if]\d+\b|bf16|x(?=[\dbif!])|[A-Za-z_][\w.]*|"[^"\n]*"|'[^'\n]*'|[<>=!/*]=?|."""
)
NUMBERS = ["0", "1", "2", "3", "-1", "16", "64", "2147483647", "-2147483648", "4294967296", "18446744073709551616"]
STRANGERS = {
    "kernel": [
        "None",
        "True",
        "1.5",
        "()",
        "[]",
        "'text'",
        "tl",
        "tl.float32",
        "kernel",
        "pid",
        "(1, 2)",
        "float('nan')",
    ],
    "ttir": ["i1", "i4", "index", "f64", "f8E5M2", "!tt.ptr<f32>", "?", "%arg0", "true", "array<i32>", "unit"],
}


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
    first = next(index for index, line in enumerate(lines) if re.match(r"def kernel|  tt\.func", line)) + 1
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
            new = random.choice(STRANGERS[language] if action == "stranger" else sorted(siblings))
            tokens[index] = new
            lines[here] = "".join(tokens)
            if action == "everywhere":
                lines = ["".join(new if token == old else token for token in TOKEN.findall(line)) for line in lines]
    return "".join(lines)


def _trace(program, source, capability, folder):
    buffers = {name: mangle_type(to_torch(buffer, "cpu")) for name, buffer in program.make_buffers().items()}
    kernel = load_kernel(source, folder)
    signature = {name: buffers.get(name, "i32") for name in kernel.arg_names}
    target = GPUTarget("cuda", capability, 32)
    options = make_backend(target).parse_options(program.options)
    return ASTSource(kernel, signature).make_ir(target, options, {}, {}, libtriton.ir.context())


def mutants(seed, language, folder, count=20):
    """Yields `count` mutants of the program of `seed`: the text of each, and a function that compiles it.

    That function gives what went wrong, or "refused" or "compiled".
    """
    random, (program, _) = Random(seed), generate(seed)
    capability = random.choice([80, 90])
    original = program.source()
    if language == "ttir":
        original = _trace(program, original, capability, folder).str_nodebug()

    def attempt(text):
        try:
            if language == "ttir":
                module = libtriton.ir.parse_module(text, libtriton.ir.context())
            else:
                module = _trace(program, text, capability, folder)
            options = {
                "num_warps": program.options["num_warps"],
                "extern_libs": libdevice,
                "reproducer_dir": str(folder),
            }
            libtriton.compile(module, capability=capability, verify_each=True, texts=False, **options)
        except (libtriton.UserError, CompilationError):
            return "refused"
        except Exception as error:
            return Failure(f"{type(error).__name__}: {error}")
        return "compiled"

    libdevice = [path for _, path in make_backend(GPUTarget("cuda", 80, 32)).parse_options({}).extern_libs]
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
