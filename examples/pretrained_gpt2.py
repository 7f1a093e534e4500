"""Compiles the pretrained distilgpt2 with Inductor, and compares its next token with eager PyTorch's.

It needs `pip install transformers`, and downloads the model from Hugging Face.
"""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "distilbert/distilgpt2"


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL).to(device).eval()
    tokens = tokenizer("The Eiffel Tower is in the city of", return_tensors="pt").input_ids.to(device)
    compiled = torch.compile(model, options={"cpu_backend": "triton", "triton.autotune_pointwise": False})
    with torch.no_grad():
        want, got = (run(tokens, use_cache=False).logits[0, -1] for run in (model, compiled))
    print(f"eager: {tokenizer.decode(want.argmax())!r}, compiled: {tokenizer.decode(got.argmax())!r}")
    torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-3)


if __name__ == "__main__":
    main()
