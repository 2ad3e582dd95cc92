import torch

from wtumi_planner.models.layers import TransformerLayer


def copy_attention_weights(source, target):
    target.in_proj_weight.data = torch.cat([source.query.weight, source.key.weight, source.value.weight])
    target.in_proj_bias.data = torch.cat([source.query.bias, source.key.bias, source.value.bias])
    target.out_proj = source.out


def test_transformer_layer_matches_torch_decoder_layer():
    torch.manual_seed(0)
    layer = TransformerLayer(width=32, heads=4, expansion=2, has_cross_attention=True)
    reference = torch.nn.TransformerDecoderLayer(
        d_model=32, nhead=4, dim_feedforward=64, dropout=0, batch_first=True, norm_first=True
    )
    copy_attention_weights(layer.self_attention, reference.self_attn)
    copy_attention_weights(layer.cross_attention, reference.multihead_attn)
    reference.linear1 = layer.expand
    reference.linear2 = layer.contract
    tokens = torch.randn(3, 20, 32)
    sequence = torch.randn(3, 40, 32)
    actual = layer(tokens, *layer.cross_attention.compute_key_values(sequence))
    assert torch.allclose(actual, reference(tokens, sequence), atol=1e-5)
