import hmac
import json
import subprocess
import sys
import time

import jwt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jwt.utils import base64url_decode, base64url_encode

from spyreform_sidecar.gateway.credentials.algorithms import verifying_key
from spyreform_sidecar.gateway.credentials.tokens import ServiceAccountTokens
from spyreform_sidecar.gateway.errors import ApiError
from spyreform_sidecar.gateway.identify import Identities
from tests.harness.tokens import CURVES, Signer, access_for

SIGNER = Signer()


def trusting(*signers, clock=time.time, cache_size=100, **options):
    identities = Identities(tokens=ServiceAccountTokens(clock, cache_size))
    identities.admit(access_for(*signers, **options))
    return identities


def outcome(identities, token):
    """The tenant, or why there is none."""
    try:
        return identities.tenant([token.encode()])
    except ApiError as error:
        assert error.status == 401
        return error.message


def with_part(token, index, content):
    parts = token.split(".")
    parts[index] = base64url_encode(content).decode()
    return ".".join(parts)


@pytest.fixture
def decodes(monkeypatch):
    calls, decode = [], jwt.decode
    monkeypatch.setattr(jwt, "decode", lambda *args, **options: calls.append(1) or decode(*args, **options))
    return calls


@pytest.mark.parametrize("algorithm", ["RS256", *CURVES])
def test_only_the_keys_own_signature_holds(algorithm):
    signer, stranger = Signer(algorithm), Signer(algorithm)
    identities, token = trusting(signer), signer.token()
    signature = base64url_decode(token.split(".")[2])
    wrong = [b"", bytes(len(signature)), signature[:-1], signature + b"\0", signature[::-1]]
    forged = [
        *(with_part(token, 2, each) for each in wrong),
        with_part(token, 1, base64url_decode(signer.token("billing").split(".")[1])),
        stranger.token(header={"kid": signer.public.kid}),
    ]

    # Enough for halves of a signature that begin with a zero or a high bit.
    assert {outcome(identities, signer.token(jti=str(each))) for each in range(300)} == {"support"}
    assert {outcome(identities, each) for each in forged} == {"The token's signature is wrong."}


@pytest.mark.parametrize("algorithm", ["none", "HS256", "RS256"])
def test_a_token_does_not_choose_its_algorithm(algorithm):
    header = json.dumps({"alg": algorithm, "kid": SIGNER.public.kid}).encode()
    token = with_part(SIGNER.token(), 0, header)
    mac = hmac.digest(verifying_key(SIGNER.public), token.rpartition(".")[0].encode(), "sha256")

    for signature in (b"", mac):
        assert "signature is wrong" in outcome(trusting(SIGNER), with_part(token, 2, signature))


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"exp": 1}, "has expired"),
        ({"exp": None}, "not that of a service account"),
        ({"iat": None}, "not that of a service account"),
        ({"kubernetes.io": None}, "not that of a service account"),
        ({"kubernetes.io": {"namespace": ["support"]}}, "not that of a service account"),
        ({"nbf": 2**40}, "not valid yet"),
        ({"aud": ["vault"]}, "another audience"),
        ({"aud": "granite-2"}, "another audience"),
        ({"aud": None}, "malformed"),
        ({"iss": "https://kubernetes.default"}, "another issuer"),
        ({"namespace": "sales"}, "not a tenant"),
        ({"iat": 99}, "older than its namespace"),
        ({"padding": "x" * 4096}, "too long"),
    ],
)
def test_a_refusal_says_why_and_names_no_tenant(changes, why):
    message = outcome(trusting(SIGNER, created=100), SIGNER.token(**changes))

    assert why in message
    assert "support" not in message and "billing" not in message


def test_a_forger_cannot_tell_which_namespaces_are_tenants():
    forged = [Signer().token(each, header={"kid": SIGNER.public.kid}) for each in ("support", "sales")]

    assert {outcome(trusting(SIGNER), each) for each in forged} == {"The token's signature is wrong."}


def test_a_node_whose_clock_is_a_little_behind_takes_a_new_token():
    soon = int(time.time()) + 30

    assert outcome(trusting(SIGNER), SIGNER.token(iat=soon, nbf=soon)) == "support"


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)
FIELDS = st.sampled_from(["alg", "kid", "crit", "b64", "iss", "aud", "iat", "nbf", "exp", "sub"])


@settings(deadline=None, max_examples=300)
@given(st.sampled_from([0, 1]), st.dictionaries(FIELDS, VALUES, min_size=1), st.booleans())
def test_odd_fields_get_401(index, fields, known_key):
    token = (SIGNER if known_key else Signer()).token(jti="original")
    part = json.loads(base64url_decode(token.split(".")[index])) | fields

    assert "token" in outcome(trusting(SIGNER), with_part(token, index, json.dumps(part).encode()))


@pytest.mark.parametrize("header", [b'{"a', b'{"a":' + b"[" * 2500, b'{"a": "\xff"}'])
def test_a_header_that_cannot_be_read_gets_401(header):
    assert "malformed" in outcome(trusting(SIGNER), with_part(SIGNER.token(), 0, header))


def test_no_token_works_without_signing_keys():
    broken = Signer()
    token = broken.token()
    broken.public = broken.public.model_copy(update={"y": broken.public.x})
    no_catalog = Identities(tokens=ServiceAccountTokens())

    for identities in (no_catalog, trusting(), trusting(broken)):
        assert "signing keys" in outcome(identities, token)
    assert outcome(trusting(broken, SIGNER), SIGNER.token()) == "support"


def test_a_token_is_verified_once_and_still_expires(decodes):
    now = [time.time()]
    identities, token = trusting(SIGNER, clock=lambda: now[0]), SIGNER.token(exp=int(now[0]) + 600)

    assert outcome(identities, token) == "support"
    identities.admit(access_for(SIGNER).model_copy(update={"keys": {"support": {"digest": "uid"}}}))
    assert (outcome(identities, token), len(decodes)) == ("support", 1)
    now[0] += 600
    assert "expired" in outcome(identities, token)


@pytest.mark.parametrize(
    ("access", "why"),
    [
        (access_for(Signer()), "signing key"),
        (access_for(SIGNER, tenants=["billing"]), "not a tenant"),
        (access_for(SIGNER, created=2**40), "older than"),
        (None, "signing keys"),
    ],
)
def test_a_verified_token_is_forgotten_when_the_catalog_says_otherwise(access, why):
    identities, token = trusting(SIGNER), SIGNER.token()
    assert outcome(identities, token) == "support"

    identities.admit(access)

    assert why in outcome(identities, token)


def test_the_cache_is_bounded():
    identities, tokens = trusting(SIGNER, cache_size=3), [SIGNER.token(jti=each) for each in "abcd"]

    assert {outcome(identities, each) for each in tokens} == {"support"}
    assert [identities.tokens.known_tenant(each.encode()) for each in tokens] == [None, *["support"] * 3]


def test_tokens_are_verified_without_cryptography_as_in_the_image():
    script = """if True:
        import sys
        sys.modules["cryptography"] = None
        from spyreform.token_trust import TokenTrust
        from spyreform_sidecar.gateway.credentials.tokens import ServiceAccountTokens
        tokens = ServiceAccountTokens()
        tokens.trust(TokenTrust.model_validate_json(sys.argv[1]))
        print(*(tokens.verify(each.encode()) for each in sys.argv[2:]))
    """
    other = Signer("RS256")
    arguments = [access_for(SIGNER, other).tokens.model_dump_json(), SIGNER.token(), other.token("billing")]

    assert subprocess.check_output([sys.executable, "-c", script, *arguments]) == b"support billing\n"
