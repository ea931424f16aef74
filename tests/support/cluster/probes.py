import http.client
import re


def get(daemon, path):
    """The status and the text, from the port that the daemon's log names."""
    daemon.await_log("on port")
    port = int(re.search(r"on port (\d+)", daemon.log())[1])
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", path)
    response = connection.getresponse()
    return response.status, response.read().decode()


def metric(daemon, series):
    lines = get(daemon, "/metrics")[1].splitlines()
    return next((float(line.split()[-1]) for line in lines if line.startswith(series + " ")), 0)
