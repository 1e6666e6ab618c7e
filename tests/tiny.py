"""The real model and processor classes, with tiny random weights and a byte tokenizer."""

import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

DECODER = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 32768,
    "initializer_range": 0.15,
    "bos_token_id": None,
}


def template(turn, image, end, cue):
    """A chat template: `turn` opens a message, given its role."""
    return (
        "{% for m in messages %}" + turn + "{% if m.content is string %}{{ m.content }}{% else %}"
        "{% for part in m.content %}{% if part.type == 'image' %}" + image + "{% else %}"
        "{{ part.text }}{% endif %}{% endfor %}{% endif %}" + end + "{{ '\n' }}{% endfor %}"
        "{% if add_generation_prompt %}{{ '" + cue + "' }}{% endif %}"
    )


def tokenizer(specials):
    """The first special token ends a turn."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.add_special_tokens([*specials, "<pad>"])
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token=specials[0], pad_token="<pad>"
    )


def decoder_settings(words):
    ids = {"eos_token_id": words.eos_token_id, "pad_token_id": words.pad_token_id}
    return DECODER | ids | {"vocab_size": len(words)}


def smolvlm():
    """Tiles of 64 px and 4 tokens, up to 2 across."""
    tiles = [f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)]
    words = tokenizer(
        ["<end_of_utterance>", "<image>", "<fake_token_around_image>", "<global-img>", *tiles]
    )
    images = tf.Idefics3ImageProcessor(
        size={"longest_edge": 128}, max_image_size={"longest_edge": 64}
    )
    chat = template("{{ m.role | capitalize }}: ", "<image>", "<end_of_utterance>", "Assistant:")
    config = tf.Idefics3Config(
        text_config={"model_type": "llama", **decoder_settings(words)},
        vision_config={
            "hidden_size": 16,
            "intermediate_size": 32,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "image_size": 64,
            "patch_size": 16,
        },
        scale_factor=2,
        image_token_id=words.convert_tokens_to_ids("<image>"),
        pad_token_id=words.pad_token_id,
    )
    processor = tf.Idefics3Processor(images, words, image_seq_len=4, chat_template=chat)
    return tf.Idefics3ForConditionalGeneration(config), processor


def qwen(cue="<|im_start|>assistant\n"):
    names = ["im_end", "im_start", "vision_start", "vision_end", "image_pad", "video_pad"]
    words = tokenizer([f"<|{name}|>" for name in names])
    ids = {name: words.convert_tokens_to_ids(f"<|{name}|>") for name in names}
    image = "<|vision_start|><|image_pad|><|vision_end|>"
    chat = template("<|im_start|>{{ m.role + '\n' }}", image, "<|im_end|>", cue)
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 1, 1]}
    config = tf.Qwen2_5_VLConfig(
        text_config={"rope_parameters": rope, **decoder_settings(words)},
        vision_config={
            "depth": 1,
            "hidden_size": 16,
            "intermediate_size": 32,
            "num_heads": 2,
            "out_hidden_size": 32,
            "fullatt_block_indexes": [0],
        },
        image_token_id=ids["image_pad"],
        video_token_id=ids["video_pad"],
        vision_start_token_id=ids["vision_start"],
        vision_end_token_id=ids["vision_end"],
    )
    images = tf.Qwen2VLImageProcessor(size={"shortest_edge": 3136, "longest_edge": 12_845_056})
    processor = tf.Qwen2_5_VLProcessor(
        images, words, tf.Qwen2VLVideoProcessor(), chat_template=chat
    )
    return tf.Qwen2_5_VLForConditionalGeneration(config), processor


def save(build, folder, **options):
    torch.manual_seed(0)
    for part in build(**options):
        part.save_pretrained(folder)
    return folder
