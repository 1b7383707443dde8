import socket

from tagsite.local import launcher


def test_a_connection_made_before_the_web_server_starts_sends_answers_at_once():
    with launcher._open_listener(0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
