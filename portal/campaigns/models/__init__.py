from portal.campaigns.models.campaigns import Campaign, DatasetSplit, HardwareProfile, Track
from portal.campaigns.models.entries import Entry, ModerationAction, Participant, Submission

__all__ = ["Campaign", "DatasetSplit", "HardwareProfile", "Track"]
__all__ += ["Entry", "ModerationAction", "Participant", "Submission"]
