"""Run in a kernel, this makes it a host like Colab: a widget's message is lost unless its thread is running
a cell or handling a message from the browser."""

import threading

from ipykernel.comm.comm import BaseComm
from IPython import get_ipython

handlers = {threading.current_thread()}
dropped = []
stock_publish = BaseComm.publish_msg


def publish(comm, kind, data=None, **more):
    if threading.current_thread() not in handlers:
        return dropped.append(data)
    stock_publish(comm, kind, data, **more)


# IPython fires these round a widget's handlers as well as round a cell.
get_ipython().events.register("pre_execute", lambda: handlers.add(threading.current_thread()))
get_ipython().events.register("post_execute", lambda: handlers.discard(threading.current_thread()))
BaseComm.publish_msg = publish
