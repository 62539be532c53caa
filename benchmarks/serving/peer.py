"""river's MultinomialNB behind FastAPI, set up for speed, on the uvicorn that stream-nb uses."""

import sys

import pandas as pd
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from river import feature_extraction, naive_bayes

from benchmarks.serving.messages import lessons

model = feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
app = FastAPI()


class Event(BaseModel):
    text: str


class Prediction(BaseModel):
    prediction: str
    probabilities: dict[str, float]


def _answer(probabilities: dict[str, float]) -> Prediction:
    likeliest = max(probabilities, key=probabilities.__getitem__)
    return Prediction(prediction=likeliest, probabilities=probabilities)


# `async` spares each request a thread, and a return type lets Pydantic write the JSON.
@app.post("/predict")
async def predict(event: Event) -> Prediction:
    return _answer(model.predict_proba_one(event.text))


@app.post("/predict-list")
async def predict_list(events: list[Event]) -> list[Prediction]:
    return [_answer(model.predict_proba_one(event.text)) for event in events]


@app.post("/predict-many")
async def predict_many(events: list[Event]) -> list[Prediction]:
    table = model.predict_proba_many(pd.Series([event.text for event in events]))
    return [_answer(row) for row in table.to_dict("records")]


@app.get("/readyz")
async def readyz() -> bool:
    return True


if __name__ == "__main__":
    for lesson in lessons():
        model.learn_one(lesson["text"], lesson["label"])
    uvicorn.run(
        app,
        port=int(sys.argv[1]),
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
