"""Git repositories in a test's folder. The options are those of `Kerneldb.execute`."""


def git(kerneldb, *args, **options):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return kerneldb.execute(["git", *identity, *args], check=True, **options).stdout.strip()


def commit(kerneldb, *paths, **options):
    """Commits the paths, in a new repository if there is none yet, and returns the hash."""
    for words in (["init"], ["add", *paths], ["commit", "--allow-empty", "-m", "A change"]):
        git(kerneldb, *words, **options)
    return git(kerneldb, "rev-parse", "HEAD", **options)
