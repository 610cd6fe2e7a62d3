"""Scaled dot-product attention."""

from keras_berth.engine import nodes
from keras_berth.src.ops import numpy
from keras_berth.src.ops.nn.activations import softmax
from keras_berth.src.tensor import Operand, Option, Tensor, convert, float_type, node_as

_MASKED_SCORE = -2e38


def dot_product_attention(
    query: Operand,
    key: Operand,
    value: Operand,
    bias: Operand = None,
    mask: Operand = None,
    scale: Operand = None,
    is_causal: bool = False,
    flash_attention: Option = None,
    attn_logits_soft_cap: float | None = None,
) -> Tensor:
    """`flash_attention` changes nothing: the library chooses its kernel."""
    name = float_type(query, key, value)
    query, key, value = heads = [convert(x, name) for x in (query, key, value)]
    if any(x.ndim != 4 for x in heads):
        raise ValueError(
            "`dot_product_attention` only supports 4D inputs. Received: "
            f"query.shape={query.shape}, key.shape={key.shape}, value.shape={value.shape}."
        )
    if isinstance(scale, Tensor):
        query, scale = query * scale, 1
    scale = query.shape[-1] ** -0.5 if scale is None else float(scale)
    if attn_logits_soft_cap is None and query.size > 0:
        overlays = bias is not None and node_as(bias, name), mask is not None and convert(mask).node
        inputs = (query.node, key.node, value.node, *(node or None for node in overlays))
        return Tensor(nodes.apply("attention", inputs, scale, bool(is_causal)), name)
    key, value = (numpy.repeat(x, query.shape[2] // key.shape[2], 2) for x in (key, value))
    scores = numpy.einsum("btnh,bsnh->bnts", query, key) * scale + (0 if bias is None else bias)
    if attn_logits_soft_cap is not None:
        scores = numpy.tanh(scores / attn_logits_soft_cap) * attn_logits_soft_cap
    for kept in (mask, numpy.tri(*scores.shape[2:]) if is_causal else None):
        scores = scores if kept is None else numpy.where(kept, scores, _MASKED_SCORE)
    return numpy.einsum("bnts,bsnh->btnh", softmax(scores), value)
