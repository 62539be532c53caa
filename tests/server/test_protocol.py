from tests.server.serving import SPAM, client_for

AS_JAVA_ASKS = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAEA"}


def test_a_client_that_offers_http2_is_answered_in_http1(http):
    with client_for(http.base_url) as java:
        for _ in range(2):
            answer = java.post("/predict", json=SPAM, headers=AS_JAVA_ASKS)
            assert answer.json()["prediction"] == "spam"
