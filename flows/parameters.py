"""Flow parameters that several forms share. Plain defaults keep the UI's inputs plain."""

from typing import Annotated

from pydantic import Field

Suite = Annotated[str, Field(description="The group of benchmarks. Empty: as configured.")]
Variant = Annotated[
    str, Field(description="What is set side by side, such as a compiler. Empty: as configured.")
]
Commit = Annotated[str, Field(description="The measured commit. Empty: from the results, CI or git.")]
Branch = Annotated[str, Field(description="The measured branch. Empty: from the results, CI or git.")]
Machine = Annotated[str, Field(description="Where it was measured. Empty: from the results, else this host.")]
At = Annotated[
    str, Field(description="When it was measured, such as 2026-03-14T02:00Z. Empty: from the results.")
]
Replace = Annotated[
    bool, Field(description="Read results that the lake has again, and correct their labels.")
]
