"""Models with the real architectures and processors, but small and with random weights."""

import torch
import transformers
from transformers import AutoConfig, AutoProcessor

BLIP, SMOLVLM = "Salesforce/blip-vqa-base", "HuggingFaceTB/SmolVLM-256M-Instruct"
QUESTIONS = {
    "BlipForQuestionAnswering": "What is it?",
    "BlipForConditionalGeneration": None,
    "Idefics3ForConditionalGeneration": "What is it?",
}
SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}


def save_tiny(architecture, folder):
    torch.manual_seed(0)
    if architecture.startswith("Blip"):
        processor = AutoProcessor.from_pretrained(BLIP, size={"height": 64, "width": 64})
        config = transformers.BlipConfig(vision_config=SMALL | {"image_size": 64}, text_config=SMALL)
    else:
        processor = AutoProcessor.from_pretrained(SMOLVLM, image_seq_len=4)
        processor.image_processor.max_image_size = {"longest_edge": 128}
        processor.image_processor.size = {"longest_edge": 256}
        config = AutoConfig.from_pretrained(SMOLVLM)
        config.vision_config.update(SMALL | {"image_size": 128})
        config.text_config.update(SMALL | {"num_key_value_heads": 2, "head_dim": 8})
    model = getattr(transformers, architecture)(config)
    with torch.no_grad():  # transformers' initial weights are too small for the picture to change the answer
        for name, weight in model.named_parameters():
            if "norm" not in name.lower():
                weight.normal_(std=0.3 if weight.ndim > 1 else 0.05)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
