"""A spam filter that serves from several threads while it learns and takes corrections.

The threads share one model, and need no lock of their own. The mail is made up here: a
tenth of the users' reports are mistakes, which they take back a little later.

    python examples/spam_service.py
"""

import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from fastnb import TextNB

OTHER = {"spam": "ham", "ham": "spam"}
TOPICS = {
    "spam": [
        "win",
        "free",
        "prize",
        "claim",
        "urgent",
        "offer",
        "cash",
        "bonus",
        "call",
        "now",
    ],
    "ham": [
        "lunch",
        "meeting",
        "tomorrow",
        "notes",
        "thanks",
        "home",
        "later",
        "call",
        "now",
    ],
}


class SpamFilter:
    """What a web application's handlers would call, from any thread."""

    def __init__(self, model):
        self.model = model

    def classify(self, message):
        return self.model.predict_one(message)

    def report(self, message, label):
        self.model.partial_fit([message], [label])

    def correct(self, message, wrong, right):
        """Teaching the right label alone would leave the wrong one to cancel it."""
        self.model.forget([message], [wrong]).partial_fit([message], [right])


def make_mail(count, seed):
    """Return messages and labels. Most words are rare, and many are new."""
    rng = random.Random(seed)
    labels = rng.choices(list(TOPICS), k=count)
    messages = [
        " ".join(rng.choices(TOPICS[label], k=4))
        + "".join(f" word{int(rng.paretovariate(0.2)) % 10**6}" for _ in range(12))
        for label in labels
    ]
    return messages, labels


def simulate(spam_filter, mail, n_threads=4, pause=0.001):
    """Return each request's kind and seconds. Every tenth message is reported."""

    def serve(first):
        log, mistakes = [], []

        def request(handler, *arguments):
            time.sleep(pause)  # as if waiting for the network
            start = time.perf_counter()
            handler(*arguments)
            log.append((handler.__name__, time.perf_counter() - start))

        own = (each[first::n_threads] for each in mail)
        for number, (message, label) in enumerate(zip(*own, strict=True)):
            request(spam_filter.classify, message)
            if number % 100 == 0:
                request(spam_filter.report, message, OTHER[label])
                mistakes.append((message, OTHER[label], label))
            elif number % 10 == 0:
                request(spam_filter.report, message, label)
            elif number % 100 == 55:
                request(spam_filter.correct, *mistakes.pop())
        return log

    with ThreadPoolExecutor(n_threads) as pool:
        return [entry for log in pool.map(serve, range(n_threads)) for entry in log]


def latencies(log, kind):
    """Return the median, the 99th percentile and the worst, in microseconds."""
    times = [1e6 * seconds for name, seconds in log if name == kind]
    percentiles = statistics.quantiles(times, n=100, method="inclusive")
    return percentiles[49], percentiles[98], max(times)


def main():
    model = TextNB(ngram_range=(1, 2), n_threads=1).fit(*make_mail(5_000, seed=0))
    log = simulate(SpamFilter(model), make_mail(2_000, seed=1))
    for kind in "classify", "report", "correct":
        median, p99, worst = latencies(log, kind)
        print(f"{kind}: median {median:.0f} us, p99 {p99:.0f} us, worst {worst:.0f} us")
    print(f"Accuracy on new mail: {model.score(*make_mail(1_000, seed=2)):.1%}")


if __name__ == "__main__":
    main()
