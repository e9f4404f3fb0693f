"""The arrangements of a scene on a sheet."""

from matplotlib.axes import Axes

from trajviz.figures import lettering
from trajviz.figures.scene import Scene
from trajviz.figures.sheet import Margins, Sheet
from trajviz.figures.terrain import Stage

_TWO_PANELS = 44  # The least width, in ems, at which two panels stand side by side.


def frames(sheet: Sheet, scene: Scene, convergence: bool) -> tuple[Stage, Axes | None]:
    """The empty panels of the overlaid layout, which animations fill frame by frame."""
    if not convergence:
        return scene.add_stage(sheet, sheet.heading(scene.name)), None
    if sheet.ems < _TWO_PANELS:
        stage = scene.add_stage(sheet, sheet.lettered(scene.name))
        return stage, scene.add_convergence(
            sheet, 0.42 * sheet.width, sheet.lettered("Convergence")
        )
    columns = sheet.columns([1.35, 1])
    left = next(columns)
    stage = scene.add_stage(left, sheet.lettered(scene.name))
    height = scene.height_in(left) - (Margins().bottom - scene.margins.bottom) * scene.style.em
    (ax,) = (
        scene.add_convergence(right, height, sheet.lettered("Convergence")) for right in columns
    )
    return stage, ax


def overlaid(sheet: Sheet, scene: Scene, convergence: bool) -> None:
    """All paths in one panel."""
    stage, ax = frames(sheet, scene, convergence)
    scene.draw_paths(stage, scene.everyone)
    if ax:
        scene.draw_curves(ax, scene.everyone)
    sheet.legend(*scene.legend(scene.everyone))


def grouped(sheet: Sheet, scene: Scene, groups: dict[str, list[int]], convergence: bool) -> None:
    """A panel per group, each over its own legend."""
    across = len(groups) if sheet.ems >= _TWO_PANELS else 1
    for cell, (title, members) in zip(sheet.grid(len(groups), across), groups.items(), strict=True):
        scene.draw_paths(scene.add_stage(cell, sheet.lettered(f"{scene.name}: {title}")), members)
        if convergence:
            scene.draw_curves(scene.add_convergence(cell, 0.42 * cell.width, ""), members)
        cell.legend(*scene.legend(members))


def multiples(sheet: Sheet, scene: Scene, convergence: bool) -> None:
    """A small panel per optimizer, all on the same view."""
    count, style = len(scene.runs), scene.style
    across = sheet.across(count, 15 if count <= 9 else 11 if count <= 20 else 10)
    view = " × ".join(
        f"[{', '.join(lettering.number(float(f'{end:.3g}')) for end in ends)}]"
        for ends in (scene.view[:2], scene.view[2:])
    )
    sheet.text(f"{sheet.heading(scene.name)}, on {view}", heading=True)
    margins = Margins(0.5, 0.5, 1.8, 0.1)
    for index, cell in enumerate(sheet.grid(count, across)):
        runs = scene.runs[index]
        stage = scene.add_stage(cell, "", margins)
        title = lettering.shortened(runs.label, style.venue.small, cell.width - 0.6 * style.em)
        stage.ax.set_title(lettering.literal(title), size=style.venue.small, pad=2.5 * style.scale)
        stage.ax.set(xticks=[], yticks=[], xlabel="", ylabel="")
        if scene.three_d:
            stage.ax.set_axis_off()
        scene.draw_paths(stage, [index])
        if convergence:
            ax = scene.add_convergence(cell, 0.4 * cell.width, "")
            scene.draw_curves(ax, [index])
        for line in filter(None, [runs.rate_text, runs.outcome_text]):
            cell.top -= 0.15 * style.em
            cell.text(line)
