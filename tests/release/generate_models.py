"""Write model files and their expected suggestions to OUTPUT_DIRECTORY. See README.md."""

import json
import sys
from pathlib import Path

import recommender
from recommender import synthetic

TRAINING_POST_COUNT = 1200
HELD_OUT_POST_COUNT = 300


def generate_models(output_directory):
    post_count = TRAINING_POST_COUNT + HELD_OUT_POST_COUNT
    posts = list(synthetic.generate(posts=post_count, users=40, tags=160, assignments=7500))
    held_out_posts = [post for post in posts[TRAINING_POST_COUNT:] if len(post.tags) >= 3]
    queries = [
        {"tags": post.tags[1:3], "title": post.title, "user": post.user, "time": post.time}
        for post in held_out_posts
    ]
    expected = {
        "queries": queries,
        "hidden_tags": [[post.tags[0], *post.tags[3:]] for post in held_out_posts],
    }
    for method in ("rank-p", "bll-ac-mpr", "blend"):
        path = output_directory / f"{method}.model"
        recommender.fit(method, posts[:TRAINING_POST_COUNT], min_uses=1).save(path)
        model = recommender.load(path)
        expected[method] = [
            [[tag, round(score, 6), chosen] for tag, score, _, chosen in suggestions]
            for suggestions in (model.suggest(**query, limit=5) for query in queries)
        ]
    (output_directory / "models.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    generate_models(Path(sys.argv[1]))
