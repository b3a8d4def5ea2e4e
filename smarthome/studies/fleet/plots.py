"""The figures of `task=fleet`."""

from smarthome.reporting.figures import GREY, figure
from smarthome.storage.folder import RunFolder


def draw_transfers(folder: RunFolder, title: str) -> None:
    swaps, transfers = (folder.read_table(name) for name in ("swaps.csv", "transfers.csv"))
    with figure(folder, "distance", (8.0, 3.6)) as drawing:
        drawing.suptitle(title, fontsize=10)
        start, end = drawing.subplots(1, 2)
        start.scatter(swaps["distance"], swaps["loss_pct"], s=10, color=GREY)
        start.set_yscale("symlog", linthresh=1)
        start.set(title="Another home's policy, as it is", ylabel="Loss against the home's own (%)")
        for strategy, rows in transfers.groupby("strategy"):
            end.scatter(
                rows["distance"], rows["final_gain_pct"], s=18, label=f"from the {strategy}"
            )
        end.set(title="After training on", ylabel="Final gain over scratch (%)")
        end.legend()
        for axes in (start, end):
            axes.axhline(0, color=GREY, linewidth=0.8)
            axes.set_xlabel("Distance from the source home")


def draw_one_policy(folder: RunFolder, title: str) -> None:
    costs = folder.read_table("one_policy.csv")
    homes = costs.groupby("home")[["mpc_return", "above_mpc_pct"]].median()
    drawn = homes.index.str.startswith("home ")
    with figure(folder, "one_policy") as drawing:
        axes = drawing.subplots()
        for rows, label in ((homes[drawn], "drawn homes"), (homes[~drawn], "named homes")):
            axes.scatter(-rows["mpc_return"], rows["above_mpc_pct"], s=14, label=label)
        for name, (earned, pct) in homes[~drawn].iterrows():
            axes.annotate(name, (-earned, pct), (3, 3), textcoords="offset points", fontsize=7)
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.set(xlabel="MPC's cost of an episode (cents)", ylabel="Cost above MPC (%)")
        axes.set_title(f"One policy for all homes: {title}")
        axes.legend()
