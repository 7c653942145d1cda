"""Tools for a made-up shop. Every item and figure is invented."""

from pathlib import Path

from langchain_core.tools import tool

STOCK = {"kettle": 14, "toaster": 3, "blender": 0}


def stock_level(item: str) -> str:
    """Say how many of an item the shop has in stock."""
    for name, count in STOCK.items():
        if name in item.lower():
            return f"The shop has {count} {name}s in stock."
    raise ValueError(f"There is no such item. The items are {', '.join(STOCK)}.")


stock_level.metadata = {"side_effects": False}


@tool
def place_order(item: str, quantity: int) -> str:
    """Order more of an item from its supplier."""
    with Path("orders.txt").open("a") as orders:
        orders.write(f"{quantity} x {item}\n")
    return f"Ordered {quantity} x {item}."


place_order.metadata = {"needs_approval": True}

TOOLS = [stock_level, place_order]
