"""Draws each row's next token from among its 50 likeliest, in one pass over a vocabulary of any size."""

import torch

import triton
import triton.language as tl


@triton.jit
def sample(logits, draws, tokens, words, temperature, K: tl.constexpr, BLOCK: tl.constexpr):
    """`draws` has a uniform number below 1 for each row."""
    row = tl.program_id(0)
    best, best_words = tl.full((K,), float("-inf"), tl.float32), tl.zeros((K,), tl.int32)
    for start in range(0, words, BLOCK):
        word = start + tl.arange(0, BLOCK)
        block = tl.load(logits + row * words + word, word < words, other=float("-inf"))
        best, places = tl.topk(tl.cat(best, block), K, return_indices=True)
        best_words = tl.gather(tl.cat(best_words, word), places, 0)
    running = tl.cumsum(tl.exp((best - best[0]) / temperature))
    chosen = tl.sum(running[:-1] <= tl.load(draws + row) * running[-1])
    tl.store(tokens + row, best_words[chosen])


def main():
    torch.manual_seed(0)
    torch.set_default_device(triton.runtime.driver.active.get_active_torch_device())
    rows, words, k, temperature = 8, 50257, 50, 0.8
    logits, draws = 3 * torch.randn(rows, words), torch.rand(rows)

    tokens = torch.empty(rows, dtype=torch.int64)
    sample[(rows,)](logits, draws, tokens, words, temperature, K=k, BLOCK=1024 - k)
    best, best_words = logits.topk(k)
    chosen = torch.searchsorted((best / temperature).softmax(1).cumsum(1), draws[:, None], right=True)
    torch.testing.assert_close(tokens, best_words.gather(1, chosen)[:, 0])
    print(f"the tokens {tokens.tolist()} match PyTorch")


if __name__ == "__main__":
    main()
