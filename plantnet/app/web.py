"""The page where one drops or takes a photo, and sees its classes and heat map."""

import os
from typing import Any

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # read when gradio is imported

import gradio
from PIL import Image

from plantnet.errors import InputError
from plantnet.inference.predictor import Predictor

MAX_UPLOAD_MB = 50
UPLOADS_KEPT_S = 600


def build_page(predictor: Predictor) -> gradio.Blocks:
    def judge(path: str | None) -> tuple[str, dict[str, float] | None, Image.Image | None]:
        if path is None:
            return "", None, None
        try:
            result = predictor.predict(path)
        except InputError as error:
            return f"This file cannot be used: {str(error).removeprefix(f'{path}: ')}", None, None
        verdict = f"{result.label} ({result.confidence:.0%})"
        if result.uncertain:
            verdict = f"Uncertain: doubtful, or unlike the training photos. Best guess: {verdict}"
        return verdict, result.probabilities, predictor.explain(path, result.label)

    kept = (UPLOADS_KEPT_S, UPLOADS_KEPT_S)
    with gradio.Blocks(title="plantnet", analytics_enabled=False, delete_cache=kept) as page:
        gradio.Markdown("# plantnet\nDrop a photo, or take one.")
        if predictor.synthetic:
            gradio.Markdown("**This model was trained on synthetic leaves, not on real plants.**")
        with gradio.Row():
            photo: Any = gradio.Image(label="Photo", sources=["upload", "webcam"], height=360)
            # The uploaded file is handed over untouched, so that it is decoded as in training.
            photo.preprocess = lambda upload: upload.path if upload else None
            with gradio.Column():
                verdict = gradio.Textbox(label="Result", interactive=False, elem_id="verdict")
                classes = gradio.Label(label="Classes", num_top_classes=5, show_heading=False)
            heat = gradio.Image(label="Heat map", interactive=False, height=360, elem_id="heat")
        photo.change(judge, photo, [verdict, classes, heat], api_visibility="private")
    return page


def launch(page: gradio.Blocks, host: str, port: int) -> None:
    page.launch(
        server_name=host,
        server_port=port,
        share=False,
        max_file_size=f"{MAX_UPLOAD_MB}mb",
        # Gradio's default fonts and server-side rendering would involve other hosts and programs.
        theme=gradio.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        ssr_mode=False,
        footer_links=[],
        quiet=True,
        prevent_thread_lock=True,
    )
