"""The four models written slowly, with dictionaries, for events of ASCII words and numbers."""

import itertools
import math
import re
from collections import Counter, defaultdict


def softmax(scores, sharpness=1.0):
    top = max(scores.values(), default=0)
    odds = {label: math.exp(sharpness * (score - top)) for label, score in scores.items()}
    return {label: value / sum(odds.values()) for label, value in odds.items()}


def clamp(value, low, high):
    return min(max(value, low), high)


def moments(values):
    """Weight, mean and summed squared deviations of (number, weight) pairs."""
    weight = sum(w for _, w in values)
    mean = sum(x * w for x, w in values) / weight if weight else 0.0
    return weight, mean, sum(w * (x - mean) ** 2 for x, w in values)


class Textbook:
    def __init__(self, model="textbook", alpha=1.0):
        self.model, self.alpha = model, alpha
        self.classes = Counter()
        self.counts = defaultdict(lambda: defaultdict(Counter))  # field, word or value, class
        self.numbers = defaultdict(lambda: defaultdict(list))  # field, class

    def _split(self, event):
        counted, numbers = {}, {}
        for field, value in event.items():
            if isinstance(value, str):
                words = re.findall(r"\w+", value.lower())
                counted[field, "text"] = Counter(set(words) if self.model == "bernoulli" else words)
            elif isinstance(value, bool):
                counted[field, "category"] = {value: 1}
            else:
                numbers[field] = value
        return counted, numbers

    def learn(self, event, label, weight=1.0):
        self.classes[label] += weight
        counted, numbers = self._split(event)
        for field, words in counted.items():
            for word, times in words.items():
                self.counts[field][word][label] += weight * times
        for field, number in numbers.items():
            self.numbers[field][label].append((number, weight))

    def predict(self, event):
        counted, numbers = self._split(event)
        scores = {}
        for label, weight in self.classes.items():
            scores[label] = 0.0 if self.model == "complement" else math.log(weight)
            for field in self.counts:
                scores[label] += self._counted(field, counted.get(field, {}), label)
            for field in numbers.keys() & self.numbers.keys():
                scores[label] += self._gaussian(self.numbers[field], numbers[field], label)
        return softmax(scores)

    def _counted(self, field, words, label):
        table, alpha = self.counts[field], self.alpha
        model = self.model if field[1] == "text" else "textbook"
        if model == "bernoulli":
            chances = {
                w: (table[w][label] + alpha) / (self.classes[label] + 2 * alpha) for w in table
            }
            return sum(math.log(p if word in words else 1 - p) for word, p in chances.items())
        others = model == "complement"
        counts = {w: row.total() - row[label] if others else row[label] for w, row in table.items()}
        total = sum(counts.values()) + alpha * len(table)
        logs = [n * math.log((counts[w] + alpha) / total) for w, n in words.items() if w in table]
        return -sum(logs) if others else sum(logs)

    def _gaussian(self, by_class, number, label):
        weight, mean, squares = moments([pair for pairs in by_class.values() for pair in pairs])
        variance = squares / (weight - 1 if weight > 1 else 1)
        if variance < 1e-20:
            return 0.0
        if label in by_class:
            weight, mean, squares = moments(by_class[label])
            variance = max(squares / (weight - 1), 1e-9 * variance) if weight > 1 else variance
        return -0.5 * (math.log(2 * math.pi * variance) + (number - mean) ** 2 / variance)


def _bin(number, bits):
    mantissa, exponent = math.frexp(number)
    return exponent, math.trunc(mantissa * 2 ** (bits + 1))


def _message_features(field, text):
    tokens = re.findall(r"\w+|\S", text.lower())
    places, times = {}, Counter()
    for index, token in enumerate(tokens):
        features = [("word", token), ("bigram", tokens[index - 1] if index else "", token)]
        features += [("prefix", token[:4])] * (len(token) > 4)
        for feature in features:
            places.setdefault(feature, index)
            times[feature] += 1
    places["bigram", tokens[-1], ""] = len(tokens)
    found = {
        (field, feature): (field, feature[0], 0 if index < 12 else 1 + (times[feature] > 1))
        for feature, index in places.items()
    }
    sizes = ((2, len(tokens)), (4, len(text)), (2, sum(map(str.isupper, text))))
    shapes = [(i, int(steps * math.log2(1 + size))) for i, (steps, size) in enumerate(sizes)]
    shapes += [("digits", len(run)) for run in re.findall(r"\b\d+", text)]
    return found | {(field, shape): (field, "shape") for shape in shapes}


def auto_features(event):
    """{feature: (the source of its weights, its type)}, for at most five short values."""
    features, atoms = {}, {}
    for field, value in event.items():
        if isinstance(value, str) and (" " in value or len(event) == 1):
            features |= {f: (s, "text") for f, s in _message_features(field, value).items()}
            if " " not in value:
                features[field, ("word", value)] = field, "single"
        elif isinstance(value, str | bool):
            features[field, ("word", value)] = field, "single"
        else:
            features |= {(field, b, _bin(value, b)): (field, "single") for b in (1, 4, 7)}
        if not isinstance(value, str) or len(value) <= 32:
            atoms[field] = value.lower() if isinstance(value, str) else value
    for size in (2, 3, 4):
        for fields in itertools.combinations(sorted(atoms), size):
            numbers = [field for field in fields if not isinstance(atoms[field], str | bool)]
            for bits in [0] if size > 2 else range(4) if numbers else [3]:
                values = [_bin(atoms[f], bits) if f in numbers else atoms[f] for f in fields]
                features[fields, bits, *values] = (fields, bits), "combined"
    return features


class Row:
    def __init__(self, kind):
        self.kind = kind
        self.count, self.pro, self.con = Counter(), Counter(), Counter()
        self.lessons = []  # (clock, size, {class: share})

    def slow(self, label):
        return (self.pro[label] - self.con[label]) / math.sqrt(
            self.pro[label] + self.con[label] + 2
        )

    def recent(self, label, now):
        mass = score = 0.0
        for clock, size, shares in self.lessons:
            halvings = (
                (now - clock) / 16
                if self.kind == "single"
                else (now // 32 - clock // 32) * 32 / 2500
            )
            mass, score = mass + size * 0.5**halvings, score + shares.get(label, 0) * 0.5**halvings
        return score / (1 + 0.3 * mass)


class Auto:
    FIRST = {"text": (0.56, 0.4, 0.2), "single": (0.4, 0.4, 0.099), "combined": (0.4, 0.4, 0.3)}  # noqa: RUF012

    def __init__(self):
        self.classes, self.rows = Counter(), {}
        self.numbers = defaultdict(lambda: defaultdict(list))
        self.history = defaultdict(list)
        self.factors, self.squares = defaultdict(lambda: 1.0), Counter()
        self.weights = defaultdict(lambda: 0.8, prior=0.0)
        self.level, self.slope, self.noise = 0.0, 0.1, 0.002
        self.run, self.untaught = (None, 0.0, 0.0), 0

    def _terms(self, event):
        """Each feature's part in each score, by the weights behind it; and the slow scores."""
        known = {f: s for f, s in auto_features(event).items() if f in self.rows}
        sizes = Counter(f[0] for f, (_, kind) in known.items() if kind == "text")
        texts = {field for field, size in sizes.items() if size >= 10}

        def group(feature):
            return feature[0] if feature[0] in texts else None

        self._knows = len(known) + len(event.keys() & self.numbers.keys())
        terms, slow, members = [], dict.fromkeys(self.classes, 0.0), Counter(map(group, known))
        offsets = {
            name: self._offsets([r for f, r in self.rows.items() if group(f) == name])
            for name in members
        }
        for feature, (source, kind) in known.items():
            row, scale = self.rows[feature], members[group(feature)] ** -0.5
            total = row.count.total()
            purity = math.hypot(*row.count.values()) / total
            band = total > 2, total > 40, purity >= 0.775
            scores = (
                {c: row.slow(c) for c in self.classes},
                {
                    c: purity * (math.log(1 + row.count[c] / 0.08) + offsets[group(feature)][c])
                    for c in self.classes
                },
                {c: row.recent(c, self.classes.total()) for c in self.classes},
            )
            for table, score in enumerate(scores):
                is_text = kind == "text"
                keys = [
                    ("score", is_text, table),
                    ("band", is_text, table, band),
                    ("source", is_text, table, source),
                ]
                load = (
                    scale * self.FIRST[kind][table] * math.prod(self.factors[key] for key in keys)
                )
                terms.append((keys, {c: load * value for c, value in score.items()}))
            slow = {c: slow[c] + scale * scores[0][c] for c in slow}
        return terms, slow

    def _offsets(self, rows):
        return {
            c: -math.log(1 + sum(r.count[c] for r in rows) / (0.08 * len(rows)))
            for c in self.classes
        }

    def _inputs(self, event):
        """The scores whose weights stand alone."""
        inputs = {"prior": {c: math.log(n + 0.5) for c, n in self.classes.items()}}
        fields = event.keys() & self.numbers.keys()
        for field in fields:
            x, past, scale = event[field], self.history[field], len(fields) ** -0.5
            n, mean, squares = moments([(value, 1) for value in past])
            if squares < 1e-20:
                continue
            variance = squares / (n - 1)
            weight, level, spread = moments([(v, 0.966**age) for age, v in enumerate(past[::-1])])
            above = clamp((x - level) / math.sqrt(spread / weight + 1e-4 * variance), -3, 3)
            inputs["gaussian", field], inputs["trend", field] = {}, {}
            for label in self.classes:
                n, its_mean, squares = moments(self.numbers[field].get(label, []))
                shift = n / (n + 1) * (its_mean - mean)
                v = max((squares + variance + shift * (its_mean - mean)) / (n + 1), variance / 100)
                density = -0.5 * math.log(v) - 4.5 * math.log(1 + (x - mean - shift) ** 2 / (8 * v))
                inputs["gaussian", field][label] = scale * density
                inputs["trend", field][label] = scale * above * shift / math.sqrt(variance)
        return inputs

    def _scores(self, terms, inputs, with_untaught=True):
        if not self._knows:
            return inputs["prior"]
        return {
            c: sum(term[c] for _, term in terms)
            + with_untaught
            * self.untaught
            / self.classes.total()
            * min(2 / math.sqrt(self._knows), 1)
            * inputs["prior"][c]
            + sum(self.weights[k] * v[c] for k, v in inputs.items())
            for c in self.classes
        }

    def predict(self, event, with_untaught=True):
        scores = self._scores(self._terms(event)[0], self._inputs(event), with_untaught)
        if len(scores) < 2 or not self._knows:
            return softmax(scores)
        second, first = sorted(scores.values())[-2:]
        return softmax(
            scores, math.exp(self.level - self.slope * (math.log1p(first - second) - 1.2))
        )

    def learn(self, event, label):
        has_choice = self.classes[label] > 0 and len(self.classes) > 1
        answer = self.predict(event, not (label == self.run[0] and self.run[2] < 1e-6))
        if has_choice and self._knows:
            self._calibrate(answer, label)
        prior = (self.classes[label] + 0.5) / (self.classes.total() + 1)
        last, step, chance = self.run
        self.run = (label, step, chance * step) if label == last else (label, prior, prior)
        slow, recent = (
            self._lesson(event, label, prior) if has_choice and self.run[2] >= 1e-6 else ({}, {})
        )
        for feature, (_, kind) in auto_features(event).items():
            row = self.rows.setdefault(feature, Row(kind))
            row.count[label] += 1
            for other, share in slow.items():
                (row.pro if share > 0 else row.con)[other] += abs(share)
            if recent:
                row.lessons.append((self.classes.total(), recent[label], recent))
        for field, value in event.items():
            if not isinstance(value, str | bool):
                self.numbers[field][label].append((value, 1))
                self.history[field].append(value)
        self.classes[label] += 1
        self.untaught += not (has_choice and self.run[2] >= 1e-6)

    def _step(self, key, gradient, inertia):
        self.squares[key] = 0.999 * self.squares[key] + gradient**2
        return gradient / math.sqrt(self.squares[key] + inertia)

    def _calibrate(self, answer, label):
        confidence = max(answer.values())
        step = self._step("level", (answer[label] == confidence) - confidence, 1)
        confidence = min(confidence, 0.9999)
        lean = 0.3 * math.log(confidence / (1 - confidence)) - 0.4
        self.level = clamp(self.level + 0.04 * step, -3, 2.5)
        self.slope = clamp(self.slope - 0.12 * step * lean, 0, 0.9)

    def _lesson(self, event, label, prior):
        (terms, slow_scores), inputs = self._terms(event), self._inputs(event)
        right, errors = _errors(self._scores(terms, inputs), label)
        noise = min(self.noise, 0.3)
        trust = (1 - noise) * right / ((1 - noise) * right + noise / len(self.classes))
        self.noise = max(self.noise + 0.01 * (1 - trust - self.noise), 0.002)
        if errors[label] >= 0.02 and self._knows:
            self._adapt(terms, inputs, {c: max(trust, 0.03) * e for c, e in errors.items()})
        _, slow = _errors({c: 1.4 * score for c, score in slow_scores.items()}, label)
        slow = {c: share * right / (right + 1.3 * prior) for c, share in slow.items()}
        return tuple(shares if shares[label] >= 0.02 else {} for shares in (slow, errors))

    def _adapt(self, terms, inputs, errors):
        gradients = Counter()
        for keys, term in terms:
            for key in keys:
                gradients[key] += sum(error * term[c] for c, error in errors.items())
        for key, gradient in gradients.items():
            rate, inertia = {"score": (0.15, 1), "band": (0.3, 1)}.get(
                key[0], (0.2 if key[1] else 0.4, 0.03)
            )
            step = rate * self._step(key, gradient, inertia)
            self.factors[key] = clamp(self.factors[key] * (1 + step + step**2 / 2), 0.01, 20)
        for key, scores in inputs.items():
            step = self._step(key, sum(error * scores[c] for c, error in errors.items()), 2)
            self.weights[key] += (0.1 if key == "prior" else 0.6) * step
            if key[0] == "gaussian":
                self.weights[key] = max(self.weights[key], 0)


def _errors(scores, label):
    """The label's probability, and its shortfall shared out over the four likeliest rivals."""
    top = max(score for c, score in scores.items() if c != label)
    near = softmax({c: score for c, score in scores.items() if c == label or score > top - 7})
    right = near.pop(label)
    rivals = [
        c
        for c in sorted(near, key=scores.get, reverse=True)[:4]
        if scores[c] - top >= math.log(0.25)
    ]
    shares = softmax({c: scores[c] for c in rivals})
    return right, {label: 1 - right} | {c: -(1 - right) * share for c, share in shares.items()}
