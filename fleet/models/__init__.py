from fleet.models.access import IdempotentReply, Role, SignInLink, Token, User
from fleet.models.agents import Agent, Binding, Session, Socket
from fleet.models.alerts import AlertChannel, AlertDelivery
from fleet.models.attention import Cause, Episode, RecoveryPolicy
from fleet.models.changes import Change, Revision
from fleet.models.purged import PurgedSecret
from fleet.models.quota import Account, QuotaShare, QuotaWindow
from fleet.models.records import Alert, AuditEntry, WriteCheck
from fleet.models.sends import Send, SendStep
from fleet.models.teams import LeadPrompt
from fleet.models.turns import Turn
from fleet.models.work import Job, Worker

__all__ = [
    "Account",
    "Agent",
    "Alert",
    "AlertChannel",
    "AlertDelivery",
    "AuditEntry",
    "Binding",
    "Cause",
    "Change",
    "Episode",
    "IdempotentReply",
    "Job",
    "LeadPrompt",
    "PurgedSecret",
    "QuotaShare",
    "QuotaWindow",
    "RecoveryPolicy",
    "Revision",
    "Role",
    "Send",
    "SendStep",
    "Session",
    "SignInLink",
    "Socket",
    "Token",
    "Turn",
    "User",
    "Worker",
    "WriteCheck",
]
