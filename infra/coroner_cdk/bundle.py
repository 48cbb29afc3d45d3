"""The functions' code: the `coroner` package, its pinned dependencies and the user's rules, put together by uv."""

import hashlib
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import jsii
from aws_cdk import Annotations, BundlingOptions, DockerImage, ILocalBundling
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3_assets as assets
from constructs import Construct
from uv import find_uv_bin

import coroner
from coroner.logscan.rule_files import read_folder
from coroner.model.deployment import USER_RULES_FOLDER
from coroner.platforms import registry
from coroner_cdk.target import Target
from coroner_cli.files.decode import decode

PACKAGE = Path(coroner.__file__).parent
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
SERVICES = frozenset(
    {"cloudwatch", "dynamodb", "ec2", "events", "logs", "s3", "service-quotas", "sns", "sqs", "sts"}
    | {action.partition(":")[0] for action in (*registry().actions, *registry().event_actions)}
)
"""The services that the functions call. The models of the others are most of botocore's size."""


class BundleError(Exception):
    """The dependencies could not be installed."""


def code(scope: Construct, target: Target, rules: Path | None) -> lambda_.Code:
    """The functions' code. Its hash is taken from the inputs, so the CDK reuses a bundle that is already in cdk.out."""
    files = _files(rules)
    bundler = _Bundler(target, files)
    bundling = BundlingOptions(image=DockerImage.from_registry("unused"), local=bundler)
    try:
        asset = assets.Asset(scope, "Bundle", path=str(PACKAGE), asset_hash=_hash(target, files), bundling=bundling)
    except RuntimeError:
        # The bundler is called through Node, which wraps its error past recognition.
        if bundler.error:
            raise bundler.error from None
        raise
    Annotations.of(scope).acknowledge_warning(
        "@aws-cdk/aws-lambda:codeFromBucketObjectVersionNotSpecified", "The object's key is the hash of its content."
    )
    return lambda_.Code.from_bucket_v2(asset.bucket, asset.s3_object_key)


@jsii.implements(ILocalBundling)
class _Bundler:
    def __init__(self, target: Target, files: dict[Path, bytes]) -> None:
        self.target = target
        self.files = files
        self.error: BundleError | None = None

    def try_bundle(self, output_dir: str, *_: object, **__: object) -> bool:
        folder = Path(output_dir)
        try:
            _install(self.target, folder)
        except BundleError as error:
            self.error = error
            raise
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        if self.target.precompile:
            _precompile(self.target, folder)
        _open_to_all(folder)
        return True


def _files(rules: Path | None) -> dict[Path, bytes]:
    """Our own files, by their place in the bundle. The user's rules become UTF-8, which is all the functions read."""
    files = {
        path.relative_to(PACKAGE.parent): path.read_bytes()
        for path in PACKAGE.rglob("*")
        if path.is_file() and path.parent.name != "__pycache__"
    }
    if rules:
        for file in read_folder(rules, decode):
            files[USER_RULES_FOLDER / file.path.relative_to(rules)] = decode(file.path.read_bytes()).encode()
    return files


def _hash(target: Target, files: dict[Path, bytes]) -> str:
    inputs = files | {Path("requirements"): REQUIREMENTS.read_bytes(), Path("recipe"): Path(__file__).read_bytes()}
    digest = hashlib.sha256(f"{target.python} {target.wheels} {target.precompile}".encode())
    for name, content in sorted(inputs.items()):
        digest.update(name.as_posix().encode() + hashlib.sha256(content).digest())
    return digest.hexdigest()


def _install(target: Target, folder: Path) -> None:
    done = _uv(
        *("pip", "install", "--quiet", "--require-hashes", "--no-deps", "--only-binary", ":all:"),
        *("--python", sys.executable, "--python-version", target.python, "--python-platform", target.wheels),
        *("--link-mode", "copy", "--target", str(folder), "--requirement", str(REQUIREMENTS)),
    )
    if done.returncode:
        raise BundleError(f"uv could not install the functions' dependencies: {' '.join(done.stderr.split())}")
    models = [path for path in (folder / "botocore" / "data").iterdir() if path.is_dir() and path.name not in SERVICES]
    # The scripts in bin/ hold the path of this machine's Python.
    for unused in [*models, folder / "bin", folder / "share"]:
        shutil.rmtree(unused, ignore_errors=True)


def _precompile(target: Target, folder: Path) -> None:
    """Lambda cannot cache bytecode, so every cold start would compile boto3. Skipped without the target's Python."""
    found = _uv("python", "find", "--no-project", "--no-python-downloads", target.python)
    if found.returncode == 0:
        # The zip resets the files' times, which would void bytecode that is checked against them.
        options = ["-qq", "--invalidation-mode", "unchecked-hash", "-s", str(folder), "-p", "/var/task"]
        subprocess.run([found.stdout.strip(), "-I", "-m", "compileall", *options, str(folder)], check=False)


def _open_to_all(folder: Path) -> None:
    """The zip keeps the modes that the umask and uv's cache gave, and Lambda reads it as another user."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)


def _uv(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([find_uv_bin(), *arguments], capture_output=True, text=True, check=False)
