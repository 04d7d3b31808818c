"""What the model benchmarks compare with: transformers' `generate`, in float32, on one image at a time."""

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor, BlipForQuestionAnswering


def plain_loop(name, device, max_tokens=None):
    """A function (images, question) -> answers. It uses nothing of xaistudy."""
    is_blip = "blip" in name
    architecture = BlipForQuestionAnswering if is_blip else AutoModelForImageTextToText
    model = architecture.from_pretrained(name, dtype=torch.float32).to(device)
    processor = AutoProcessor.from_pretrained(name)

    def answer(image, question):
        if is_blip:
            inputs = processor(image, question, return_tensors="pt").to(device)
            tokens = model.generate(**inputs, max_new_tokens=max_tokens or 20)[0]
        else:
            chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]}]
            prompt = processor.apply_chat_template(chat, add_generation_prompt=True)
            inputs = processor(images=[image], text=prompt, do_image_splitting=False, return_tensors="pt").to(device)
            tokens = model.generate(**inputs, max_new_tokens=max_tokens or 40)[0, inputs.input_ids.shape[1] :]
        return processor.decode(tokens, skip_special_tokens=True).strip()

    return lambda images, question: [answer(image, question) for image in images]
