import random
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError
from django.db import IntegrityError

from recommender import Folksonomy
from recommender.reading import add_read_arguments, read_file, read_options
from tagsite.catalog.apps import DEFAULT_COLLECTION
from tagsite.catalog.models import Collection
from tagsite.research import rollups
from tagsite.research.admin.experiments import get_dashboard_url
from tagsite.research.measures import DEFAULT_METRIC
from tagsite.research.models import NO_SUGGESTIONS, Arm, Experiment
from tagsite.simulation import setup, splitting
from tagsite.simulation.api_client import ApiClient, ApiError
from tagsite.suggestions import training_data
from tagsite.suggestions.management.base import RebuildingCommand


def parse_positive_int(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("must be 1 or more")
    return int(text)


class Command(RebuildingCommand):
    help = "Rehearse a study: simulated taggers enter held-out posts through the API."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", type=Path, help="default: the collection's posts")
        parser.add_argument("--collection", metavar="SLUG", help="default: the experiment's")
        mode = parser.add_mutually_exclusive_group()
        mode.add_argument("--experiment", metavar="NAME", help="copy its design and arms")
        mode.add_argument(
            "--methods", default="rank-p,blend", help=f"one for each arm, or {NO_SUGGESTIONS}"
        )
        mode.add_argument("--clean", action="store_true", help="delete every simulation")
        parser.add_argument(
            "--interleave", action="store_true", help="mix the two arms in each list"
        )
        parser.add_argument("--taggers", type=parse_positive_int, default=60)
        parser.add_argument(
            "--posts", type=parse_positive_int, default=3, help="at most, for each tagger"
        )
        parser.add_argument("--seed", type=parse_positive_int, default=1)
        add_read_arguments(parser)

    def handle(self, **options: Any) -> None:
        try:
            if options["clean"]:
                self.delete_simulations()
            else:
                self.run_simulation(options)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        except (ApiError, IntegrityError) as error:
            raise CommandError(error.args[0]) from None

    def delete_simulations(self) -> None:
        collections = Collection.objects.filter(simulation__isnull=False)
        for collection in collections:
            setup.delete_simulation(collection)
        self.stdout.write(f"Simulations deleted: {len(collections)}.")

    def run_simulation(self, options: dict[str, Any]) -> None:
        template, arms = self.get_template(options)
        if options["interleave"]:
            template.design = Experiment.Design.INTERLEAVING
        seed = options["seed"]
        training_posts, held_out = splitting.split_posts(
            self.load_posts(template, options),
            tagger_count=options["taggers"],
            max_posts=options["posts"],
            seed=seed,
        )
        if not held_out:
            raise CommandError("A simulation needs at least two public posts, one with a user.")
        with self.show_progress("Importing") as progress:
            experiment, secret_key = setup.create_study(
                training_posts, template, arms, seed, progress
            )
        try:
            for recommender in experiment.collection.recommenders.filter(is_live=False):
                self.rebuild_recommender(recommender)
            client, rng = ApiClient(secret_key), random.Random(seed)
            with self.show_progress("Tagging") as progress:
                for index, post in enumerate(held_out):
                    progress(index / len(held_out))
                    client.tag_post(post, rng)
        finally:
            setup.end_study(experiment)
        rollups.refresh_rollups()
        self.stdout.write(
            f"{len({post.user for post in held_out}):,} simulated taggers entered "
            f"{len(held_out):,} held-out posts in the closed collection {experiment}.\n"
            f"The result: {get_dashboard_url(experiment)}\n"
            "To delete every simulation: simulate --clean"
        )

    def get_template(self, options: dict[str, Any]) -> tuple[Experiment, list[Arm]]:
        """Return the experiment to copy and its arms. With --methods, they are unsaved."""
        if slug := options["experiment"]:
            if (experiment := Experiment.objects.filter(slug=slug).first()) is None:
                raise CommandError(f"There is no experiment {slug!r}.")
            return experiment, list(experiment.arms.all())
        methods = [method.strip() for method in options["methods"].split(",")]
        arms = [Arm(name=f"arm{n}", method=method) for n, method in enumerate(methods, start=1)]
        for arm in arms:
            arm.clean_fields(exclude=["experiment", "recommender"])
        metric_name = "tags_per_resource" if NO_SUGGESTIONS in methods else DEFAULT_METRIC
        return Experiment(primary_measure=metric_name), arms

    def load_posts(self, template: Experiment, options: dict[str, Any]) -> Folksonomy:
        if options["file"]:
            return read_file(options["file"], read_options(options)).posts
        default_slug = template.collection.slug if template.pk else DEFAULT_COLLECTION
        collection = self.get_collection(options["collection"] or default_slug)
        return training_data.load_public_posts(collection.pk)
