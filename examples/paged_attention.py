"""One decoding step of attention at head size 96, over a paged cache, with RoPE on half of each query's head."""

import torch

import triton
import triton.language as tl


@triton.jit
def rotate(x, cos, sin):
    half: tl.constexpr = cos.shape[0]
    low, high, rest = x[:, :half], x[:, half : 2 * half], x[:, 2 * half :]
    return tl.cat(tl.cat(low * cos - high * sin, high * cos + low * sin, dim=1), rest, dim=1)


@triton.jit
def paged_attention(
    queries, keys, values, out, pages, lengths, angles, most_pages,
    GROUP: tl.constexpr, HEAD: tl.constexpr, ROTATED: tl.constexpr, PAGE: tl.constexpr,
):  # fmt: skip
    """A program has one sequence, and the GROUP heads of its query that share a head of the cache."""
    sequence, head, heads = tl.program_id(0), tl.program_id(1), tl.num_programs(1)
    length, d, slot = tl.load(lengths + sequence), tl.arange(0, HEAD), tl.arange(0, PAGE)
    own = ((sequence * heads + head) * GROUP + tl.arange(0, GROUP))[:, None] * HEAD + d
    angle = tl.load(angles + tl.arange(0, ROTATED // 2)) * (length - 1)
    query = (rotate(tl.load(queries + own).to(tl.float32), tl.cos(angle), tl.sin(angle)) * HEAD**-0.5).to(tl.float16)

    peak = tl.full((GROUP,), float("-inf"), tl.float32)
    total, weighted = tl.zeros((GROUP,), tl.float32), tl.zeros((GROUP, HEAD), tl.float32)
    for start in range(0, length, PAGE):
        # These offsets get 64 bits if the cache has over 2**31 elements.
        page = tl.load(pages + sequence * most_pages + start // PAGE)
        cached, is_used = ((page * heads + head) * PAGE + slot)[:, None] * HEAD + d, start + slot < length
        score = tl.dot(query, tl.load(keys + cached, is_used[:, None], other=0).T)
        score = tl.where(is_used, score, float("-inf"))
        higher = tl.maximum(peak, tl.max(score, 1))
        weight, fade = tl.exp(score - higher[:, None]), tl.exp(peak - higher)
        value = tl.load(values + cached, is_used[:, None], other=0)
        weighted = tl.dot(weight.to(tl.float16), value, weighted * fade[:, None])
        peak, total = higher, total * fade + tl.sum(weight, 1)
    tl.store(out + own, weighted / total[:, None])


def reference(query, keys, values, pages, length, angles):
    """For one sequence. The cache holds keys that are rotated already."""
    low, high, rest = query.float().tensor_split([len(angles), 2 * len(angles)], -1)
    turned = torch.complex(low, high) * torch.polar(torch.ones_like(angles), angles * (length - 1))
    keys, values = (cache[pages].transpose(0, 1).flatten(1, 2)[:, :length].float() for cache in (keys, values))
    query = torch.cat([turned.real, turned.imag, rest], -1)
    return torch.nn.functional.scaled_dot_product_attention(query, keys, values)


def main():
    torch.manual_seed(0)
    torch.set_default_device(triton.runtime.driver.active.get_active_torch_device())
    heads, group, size, rotated, page, most_pages = 2, 6, 96, 48, 48, 5
    lengths = torch.tensor([1, 100, 240], dtype=torch.int32)
    pages = torch.randperm(len(lengths) * most_pages, dtype=torch.int32).view(len(lengths), most_pages)
    keys, values = torch.randn(2, pages.numel(), heads, page, size).half()
    queries = torch.randn(len(lengths), heads, group, size).half()
    angles = 10000.0 ** (-torch.arange(0, rotated, 2) / rotated)

    out = torch.empty_like(queries)
    arguments = queries, keys, values, out, pages, lengths, angles, most_pages
    paged_attention[len(lengths), heads](*arguments, GROUP=group, HEAD=size, ROTATED=rotated, PAGE=page)
    for index, length in enumerate(lengths.tolist()):
        wanted = reference(queries[index], keys, values, pages[index], length, angles)
        torch.testing.assert_close(out[index].float(), wanted, atol=2e-3, rtol=2e-3)
    print("paged attention matches PyTorch")


if __name__ == "__main__":
    main()
